"""What each chat service's incoming webhook expects, and an alert as text that cannot mention anyone."""

import hmac
import html
import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

from ripplecast._core.messages import Message, Wording
from ripplecast.live.json_rows import Json

MOST_BYTES = 2_048
"""WeCom's limit on a text, which is the lowest."""

_LONGEST_TITLE, _LONGEST_LINK = 140, 500
# Mentions are <!channel> in Slack, <@id> in WeCom, <at ...> in Feishu, and @name in DingTalk and others.
# Their full-width forms read the same, and are no markup anywhere.
_FULL_WIDTH = str.maketrans("<>@", "\uff1c\uff1e\uff20")


@dataclass(frozen=True)
class Service:
    address: str
    """A pattern for the host and path of its webhooks. The path alone will do, as behind a relay."""
    body: Callable[[str], Json]
    limit: tuple[int, float]
    """Its rate limit: a number of calls, and the seconds in which they may be made."""
    status: tuple[str, str] | None = None
    """The fields of its answer that hold an error's code, which is 0 for none, and its text."""
    sign: Callable[[str, float], tuple[Json, Json]] | None = None
    """Takes a secret and the time, and gives the signature as fields of the body and of the address."""
    language: str = "en"


def _sign_feishu(secret: str, now: float) -> tuple[Json, Json]:
    signature = hmac.digest(f"{int(now)}\n{secret}".encode(), b"", "sha256")
    return {"timestamp": str(int(now)), "sign": b64encode(signature).decode()}, {}


def _sign_dingtalk(secret: str, now: float) -> tuple[Json, Json]:
    signature = hmac.digest(secret.encode(), f"{int(now * 1000)}\n{secret}".encode(), "sha256")
    return {}, {"timestamp": int(now * 1000), "sign": b64encode(signature).decode()}


SERVICES = {
    "slack": Service(
        r"^hooks\.slack(-gov)?\.com/|/services/T\w+/B\w+/\w+$",
        lambda text: {"text": html.escape(text, quote=False), "mrkdwn": False, "unfurl_links": False},
        limit=(1, 1.0),
    ),
    "wecom": Service(
        r"/cgi-bin/webhook/send$",
        lambda text: {"msgtype": "text", "text": {"content": text}},
        limit=(20, 61.0),
        status=("errcode", "errmsg"),
        language="zh",
    ),
    "feishu": Service(
        r"/open-apis/bot/v2/hook/",
        lambda text: {"msg_type": "text", "content": {"text": text}},
        limit=(5, 3.1),
        status=("code", "msg"),
        sign=_sign_feishu,
        language="zh",
    ),
    "dingtalk": Service(
        r"/robot/send$",
        lambda text: {"msgtype": "text", "text": {"content": text}, "at": {"isAtAll": False}},
        limit=(20, 61.0),
        status=("errcode", "errmsg"),
        sign=_sign_dingtalk,
        language="zh",
    ),
}


def text_of(alert: Json, language: str) -> str:
    """An alert in a few lines. It starts with "Ripplecast", which can serve as a bot's keyword."""
    title = _plain(alert.get("title") or alert["cascade"])
    size, measure = alert["size"], _plain(alert.get("measure", "shares"))
    if alert["observed"] > size:
        verdict = Message("alert_passed", "It has passed {size} {measure:word}.", size=size, measure=measure)
    else:
        verdict = Message(
            "alert_likely",
            "Its chance of passing {size} {measure:word} is {chance:.0%}.",
            chance=min(alert["probability"], 0.99),
            size=size,
            measure=measure,
        )
    lines = [
        Message("alert_title", "Ripplecast alert: {title}", title=title),
        verdict,
        Message(
            "alert_count",
            "It had {count} at {time}, at the age of {age:duration}.",
            time=f"{datetime.fromisoformat(alert['time']):%Y-%m-%d %H:%M %Z}",
            count=alert["observed"],
            age=alert["age"],
        ),
    ]
    figures = {name: alert.get(name) for name in ("horizon", "forecast", "low", "high")}
    if None not in figures.values() and alert.get("unknown") != "post time":
        lines.append(
            Message(
                "alert_forecast",
                "Forecast for the age of {horizon:duration}: {forecast:,.0f} ({low:,.0f} to {high:,.0f}).",
                **figures,
            )
        )
    if alert.get("simulated"):
        lines.append(Message("alert_simulated", "The data is simulated."))
    link = quote(alert.get("link") or "", safe="/:?#=&%+,;!$'*~")
    links = [link] if re.match("https?://", link) and len(link) <= _LONGEST_LINK else []
    return "\n".join([*map(Wording(language=language).text, lines), *links])


def _plain(text: str) -> str:
    """On one line, short, and without mentions or [text](address) links."""
    line = " ".join(text.split()).translate(_FULL_WIDTH).replace("](", "] (")
    return line if len(line) <= _LONGEST_TITLE else line[: _LONGEST_TITLE - 1] + "…"
