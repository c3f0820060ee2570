import pytest
from fastapi.testclient import TestClient

from ripplecast.server import guard
from ripplecast.server.app import create_app
from ripplecast.server.workspace import Workspace

TOKEN = "a long secret"


def client(host="localhost:8000", token=None):
    """A client that calls the app in this process. `host` is only the name that it claims to use."""
    return TestClient(
        create_app(Workspace(), token=token), base_url="http://localhost", headers={"Host": host}
    )


@pytest.mark.parametrize("host", ["localhost", "localhost:8000", "127.0.0.1:8000", "[::1]:8000"])
def test_loopback_names_are_answered(host):
    assert client(host).get("/api/health").json() == {"status": "ok"}


@pytest.mark.parametrize("host", ["other.test", "localhost.other.test:8000", "127.0.0.1.other.test", "[", ""])
def test_other_names_are_refused_without_a_token(host):
    answer = client(host).get("/api/log")
    assert answer.status_code == 403
    assert "--token" in answer.json()["error"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.test"},
        {"Origin": "http://localhost:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_can_neither_read_nor_write(headers):
    assert client().get("/api/log", headers=headers).status_code == 403
    assert client().post("/api/uploads", files={"files": b"x"}, headers=headers).status_code == 403


def test_the_apps_own_page_may_write_and_cannot_be_framed():
    headers = {"Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}
    answer = client().post("/api/uploads", files={"files": b"x"}, headers=headers)
    assert answer.status_code == 200
    assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]
    assert "access-control-allow-origin" not in answer.headers


@pytest.mark.parametrize("path", ["/", "/api/log", "/openapi.json", "/assets/x.js", "/?token=wrong"])
def test_a_token_locks_everything_but_the_health_check(path):
    locked = client("team.test", TOKEN)
    assert locked.get(path).status_code == 401
    assert locked.get(path, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert locked.get("/api/health").status_code == 200


def test_the_token_opens_as_a_header():
    answer = client("team.test", TOKEN).get("/api/log", headers={"Authorization": f"Bearer {TOKEN}"})
    assert answer.json()["log"] is None


def test_the_token_in_the_address_becomes_a_cookie_and_leaves_the_address():
    browser = client(token=TOKEN)
    answer = browser.get("/", params={"token": TOKEN, "page": "open"}, follow_redirects=False)
    assert answer.headers["location"] == "./?page=open"
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert browser.get("/api/log").status_code == 200


@pytest.mark.parametrize("token", ["a+b/c=d+e", "with spaces & #?%", '口令是中文的;,"\\é'])
def test_the_form_takes_any_token_and_returns_to_the_link(token):
    browser, link = client(token=token), "/?page=post&id=a%26b"
    browser.headers["Accept"] = "text/html"
    for answer in (browser.get(link), browser.post(link, data={"token": "a wrong one"})):
        assert answer.status_code == 401
        assert 'action="./?page=post&amp;id=a%26b"' in answer.text
    assert "not this server" in answer.text
    answer = browser.post(link, data={"token": token}, follow_redirects=False)
    assert (answer.status_code, answer.headers["location"]) == (303, f".{link}")
    assert browser.get("/api/log").status_code == 200
    header = {"Authorization": f"Bearer {token}".encode()}
    assert client(token=token).get("/api/log", headers=header).status_code == 200


def test_a_plus_in_a_pasted_token_is_no_space():
    assert client(token="a+b+c+d+e").get("/?token=a+b+c+d+e", follow_redirects=False).status_code == 303


@pytest.mark.parametrize("declared", [True, False])
def test_an_upload_over_the_limit_is_refused_whether_or_not_it_says_its_length(monkeypatch, declared):
    monkeypatch.setattr(guard, "LARGEST_UPLOAD", guard.MEGABYTE)
    body = (
        b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n' + b"x" * guard.MEGABYTE
    )
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    answer = client().post("/api/uploads", content=body if declared else iter([body]), headers=headers)
    assert (answer.status_code, answer.json()["error"]) == (
        413,
        "The request is larger than the limit of 1 MB.",
    )


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/api/nothing", 404, "There is no GET /api/nothing"),
        ("/assets/..%2f..%2fapp.py", 404, "There is no GET"),
        ("/api/ranking", 409, "No log is open"),
        ("/api/ranking?top=0", 422, '"top"'),
        ("/api/ranking?model=model.json", 400, 'There is no model "model.json"'),
        ("/api/structure/rrt?theta=1&largest=99999999", 422, "200,000"),
        ("/api/structure/svfr?beta=nan&alpha=1&gamma=0.1", 422, '"beta"'),
    ],
)
def test_failures_are_json_that_names_the_cause(path, status, cause):
    answer = client().get(path)
    assert answer.status_code == status
    assert cause in answer.json()["error"]


@pytest.mark.parametrize(
    "asked", [{"params": {"lang": "zh"}}, {"headers": {"Accept-Language": "zh-CN,en;q=0.8"}}]
)
def test_a_failure_has_a_code_and_is_worded_in_the_requests_language(asked):
    answer = client().get("/api/ranking", **asked).json()
    assert answer == {"error": "尚未打开日志，请先打开文件。", "code": "no_log_open", "options": []}
