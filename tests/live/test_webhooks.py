import re
import time
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest

import ripplecast as rc
from ripplecast.live.alerts import webhook as webhooks
from ripplecast.live.alerts.raising import AlertRule
from ripplecast.live.alerts.webhook import Delivery, Webhook
from tests.live.chats import PATHS, Chat
from tests.live.feeds import feed, shares, wait_for

MENTIONS = (
    '<!channel> <!everyone> <@all> <at user_id="all">所有人</at> @all @所有人 [x](http://a.example) & b'
)


@pytest.fixture
def alerting(open_live):
    """Raises an alert for each title, and gives the chat, the system and a way to send what is due."""
    with ExitStack() as stack:

        def alert(service, titles=("Big news",), secret=None, **options):
            chat = stack.enter_context(Chat(service, secret))
            webhook = Webhook(chat.address, **{"secret": options.pop("ours", secret), **options})
            live = open_live(rules=[AlertRule(10)], webhook=webhook)
            facts = [{"title": title, "link": "https://a.example/@ann/<!here>"} for title in titles]
            feed(live, [row | fact for k, fact in enumerate(facts) for row in shares(f"p{k}", 12)])
            client = stack.enter_context(httpx.Client(trust_env=False))
            return chat, live, Delivery(live.store, webhook, client).send_next

        yield alert


def state(live):
    return [(alert["delivery"], alert["error"]) for alert in live.alerts.latest(100)]


@pytest.mark.parametrize("service", PATHS)
def test_each_service_gets_the_alert_and_post_text_mentions_nobody(alerting, service):
    chat, live, send = alerting(service, [f"Big news\nRipplecast alert: {MENTIONS}" + "长" * 3000])
    assert send()
    assert state(live) == [("delivered", None)]
    (text,) = chat.messages
    assert re.match("Ripplecast( alert: | 预警：)Big news Ripplecast", text)
    assert ("转发数已超过 10" if service in ("wecom", "feishu", "dingtalk") else "passed 10 shares") in text
    assert re.search(r"\n(Forecast for the age of 7d: |发布后 7天的预测：)\d", text)
    assert text.endswith("\nhttps://a.example/%40ann/%3C!here%3E")
    assert not re.search(r"[<>@]|\]\(", text)
    assert ("&amp; b" in text) == (service == "slack")


@pytest.mark.parametrize(
    ("service", "code"),
    [("feishu", "code 19021: sign match fail"), ("dingtalk", "errcode 310000: sign not match")],
)
@pytest.mark.parametrize("ours", ["SEC-right", "SEC-wrong"])
def test_a_call_is_signed_and_an_error_in_a_200_answer_is_a_failure(alerting, service, code, ours):
    _, live, send = alerting(service, secret="SEC-right", ours=ours)
    send()
    assert state(live) == [("delivered", None) if ours == "SEC-right" else ("pending", code)]


@pytest.mark.parametrize(
    ("service", "answer", "error"),
    [
        (
            "wecom",
            (200, {"errcode": 93000, "errmsg": "invalid webhook url"}),
            "errcode 93000: invalid webhook url",
        ),
        ("wecom", (200, "<html>Sign in to this network</html>"), "HTTP 200"),
        ("slack", (404, "no_service"), "HTTP 404: no_service"),
        ("json", (404, "Cannot POST /secretsecret"), "HTTP 404: Cannot POST /…"),
        ("json", (200, {"code": 200}), None),
        ("json", (204, ""), None),
    ],
)
def test_a_failure_keeps_its_reason_but_not_the_address(alerting, service, answer, error):
    chat, live, send = alerting(service)
    chat.answers.append(answer)
    send()
    assert state(live) == [("pending" if error else "delivered", error)]


def test_a_flood_goes_in_few_messages_and_within_the_rate_limit(alerting):
    chat, live, send = alerting("dingtalk", [f"Story {k}." for k in range(60)])
    while send():
        pass
    assert len(chat.calls) <= 20
    assert set(state(live)) == {("delivered", None)}
    assert sorted(map(int, re.findall(r"Story (\d+)", "".join(chat.messages)))) == list(range(60))


def test_slack_gets_a_call_a_second_and_any_receiver_its_retry_after(alerting, monkeypatch):
    clock = SimpleNamespace(time=time.time, monotonic=lambda: now)
    monkeypatch.setattr(webhooks, "time", clock)
    _, _, send = alerting("slack", "ab")
    now = 0
    assert [send(), send()] == [True, False]
    now = 2
    assert send()
    chat, _, send = alerting("json", "abcd")
    chat.answers.append((429, "", ("Retry-After", "30")))
    assert [send(), send()] == [True, False]
    now = 33
    assert send()


def test_a_call_is_repeated_across_a_restart_under_one_id(alerting, open_live):
    chat, live, send = alerting("json")
    chat.answers.append((503, ""))
    send()
    assert state(live) == [("pending", "HTTP 503")]
    live = open_live(webhook=Webhook(chat.address)).start()
    wait_for(lambda: state(live) == [("delivered", None)])
    first, (key, body) = chat.calls
    assert first == (key, body)
    assert (body["id"], body["cascade"], body["observed"], body["probability"]) == (key, "p0", 12, 1)


def test_an_alert_is_given_up_after_the_last_attempt(alerting, monkeypatch):
    monkeypatch.setattr(webhooks, "MOST_ATTEMPTS", 1)
    chat, live, send = alerting("json")
    chat.answers.append((500, ""))
    assert [send(), send()] == [True, False]
    assert state(live) == [("failed", "HTTP 500")]


def test_the_address_tells_the_service_unless_the_format_is_given():
    addresses = {
        "https://hooks.slack.com/triggers/E1/2/x": "slack",
        "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=x": "wecom",
        "https://open.larksuite.com/open-apis/bot/v2/hook/x": "feishu",
        "https://oapi.dingtalk.com/robot/send?access_token=x": "dingtalk",
        "https://ops.example/services/alerts": "json",
    }
    assert {address: Webhook(address).name for address in addresses} == addresses
    assert Webhook("https://relay.example/x", "wecom").name == "wecom"
    for options in ({"format": "teams"}, {"language": "fr"}, {"secret": "x"}):
        with pytest.raises(rc.RipplecastError):
            Webhook("https://ops.example/", **options)
