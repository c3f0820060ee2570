from playwright.sync_api import expect

LOG = (
    "cascade,quand,vu\n"
    + "".join(f"a,04/03/2026 09:0{minute},05/03/2026 10:1{minute}\n" for minute in range(6))
    + "a,,\n"
)
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_a_dropped_file_is_corrected_and_opened(site):
    page = site.open(None)
    expect(page.get_by_text("Drop a log here")).to_be_visible()
    page.evaluate(DROP, ["shares.csv", LOG])
    proceed = page.get_by_role("button", name="Open this log")
    expect(page.get_by_role("alert")).to_contain_text("time")
    expect(proceed).to_be_disabled()

    page.get_by_role("button", name="Take “quand” as time").click()
    expect(page.get_by_role("alert")).to_contain_text("“Date order: Day first”")
    page.get_by_role("button", name="Date order: Day first").click()
    expect(page.get_by_label("Date order")).to_have_value("day-first")
    expect(page.locator(".stats")).to_contain_text("2026-03-04 09:00 – 2026-03-04 09:05")
    expect(page.locator(".reading-findings")).to_contain_text("shares.csv line 8")

    page.get_by_label("Time zone").press_sequentially("Asia/Tokyo")
    proceed.click()
    expect(page.locator(".time-control")).to_contain_text("09:05Asia/Tokyo")
    expect(page.locator("[data-value=observed]")).to_have_text("5")
    expect(page.locator(".open-log")).to_contain_text("shares.csv")


def test_chosen_files_with_a_table_of_posts_replace_the_open_log(site, stream):
    page = site.open(stream, page="open")
    files = {"log.csv": "文章,时间\na,0\na,60\n", "posts.csv": "cascade,title\na,你好\n"}
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in files.items()]
    )
    expect(page.get_by_role("region", name="log.csv").get_by_label("cascade")).to_have_value("文章")
    page.get_by_role("button", name="Open this log").click()
    expect(page.locator("tbody th a")).to_have_text(["你好"])
    expect(page.get_by_text("Simulated data")).to_have_count(0)


def test_a_second_drop_and_a_change_of_language_keep_the_first(site):
    page = site.open(None)
    page.evaluate(DROP, ["shares.csv", "cascade,quand\na,0\na,60\n"])
    page.get_by_label("time", exact=True).select_option("quand")
    page.evaluate(DROP, ["titles.csv", "Story no.,Story name\na,你好\n"])
    page.get_by_role("button", name="Table of posts").click()
    titles = page.get_by_role("region", name="titles.csv")
    titles.get_by_label("cascade").select_option("Story no.")
    page.get_by_role("button", name="中文").click()
    titles.get_by_label("title").select_option("Story name")
    page.get_by_role("button", name="打开此日志").click()
    expect(page.locator("tbody th a")).to_have_text(["你好"])
