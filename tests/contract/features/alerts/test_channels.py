"""Channels' URLs, and sending to real receivers on loopback. Nothing is sent to a hosted service."""

import base64
import hmac
import json
import logging
from logging.handlers import BufferingHandler
from urllib.parse import parse_qs, urlsplit

import pytest
from apprise.plugins import dingtalk, feishu, lark, wecombot

from sloth.base.allowed_hosts import AllowedHosts
from sloth.base.errors import Refused, SlothError, TryAgain
from sloth.base.settings import Settings
from sloth.features.alerts.logic.messages import Message
from sloth.features.alerts.logic.notices import News
from sloth.features.alerts.service.channels.rate_limit import pace_of
from sloth.features.alerts.service.channels.sender import send_message
from sloth.features.alerts.service.channels.urls import check_port, service_for
from sloth.features.network.own_ports import of_settings
from sloth.features.network.ports import ClosedPorts, Endpoint
from tests.support.receivers import TOKEN, Mailbox, Webhook
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.services, pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")]

ANY = AllowedHosts()
LOOPBACK = AllowedHosts.of(["127.0.0.1"])
MESSAGE = Message("[Sloth] 广告/orders failed", "Boom: <b>x</b> & [a](b) *c*\nBcc: eve@example.com")
_TWILIO = f"twilio://AC{'a' * 32}:{'b' * 32}@15550100100/15550100101"
_KEY = "0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f"


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


@pytest.fixture
def mailbox():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture
def process_log(caplog):
    """What reaches the root logger. pytest's own handler also listens below it."""
    caplog.set_level(logging.DEBUG)
    logging.getLogger().addHandler(handler := BufferingHandler(10**6))
    yield handler.buffer
    logging.getLogger().removeHandler(handler)


def send(url, hosts=LOOPBACK, timeout_s=60, closed=()):
    send_message(
        service_for(url, hosts, timeout_s), News.FIRING, MESSAGE, hosts, ClosedPorts(closed), timeout_s
    )


def refusal(url, hosts=ANY):
    with pytest.raises(Refused) as caught:
        service_for(url, hosts, 1)
    assert TOKEN not in caught.value.detail
    return caught.value.detail


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("mailtos://ada:secret@example.com?smtp=mail.example.com&to=ops@example.com", "mail.example.com"),
        ("jsons://hooks.example.com/sloth", "hooks.example.com"),
        ("slack://T0000000/B0000000/abcdefghijklmnopqrstuvwx", "hooks.slack.com"),
        ("https://hooks.slack.com/services/T0000000/B0000000/abcdefghijklmnopqrstuvwx", "hooks.slack.com"),
        (f"dingtalk://SEC{'a' * 64}@{'b' * 64}", "oapi.dingtalk.com"),
        (f"wecombot://{_KEY}", "qyapi.weixin.qq.com"),
        (f"feishu://{_KEY}", "open.feishu.cn"),
        (_TWILIO, "api.twilio.com"),
        (f"{_TWILIO}?method=call", "api.twilio.com"),
        (f"tgram://123456789:{'a' * 35}/1", "api.telegram.org"),
        (f"pagerduty://{'a' * 32}@{'b' * 20}", "*"),
    ],
)
def test_the_usual_services_are_accepted_where_their_host_is_allowed(url, host):
    assert service_for(url, ANY, 1).service_name
    assert service_for(url, AllowedHosts.of([host]), 1).service_name
    if host != "*":
        assert "alert_allowed_hosts" in refusal(url, LOOPBACK)


@pytest.mark.parametrize(
    "scheme",
    [
        "dbus",
        "gnome",
        "kde",
        "macosx",
        "windows",
        "syslog",
        "rsyslog",
        "cups",
        "ipp",
        "blink1",
        "mqtt",
        "fcm",
    ],
)
def test_what_acts_on_the_workers_host_is_refused(scheme):
    assert "not offered" in refusal(f"{scheme}://{TOKEN}@localhost/x")


@pytest.mark.parametrize(
    "url",
    [
        f"slack://T0000000/B0000000/{TOKEN}?template=FILE",
        f"slack://T0000000/B0000000/{TOKEN}?TEMPL%41TE=FILE",
        f"discord://1234567890/{TOKEN}?template=FILE",
        f"tgram://123456789:{TOKEN}/1?template=FILE",
        f"workflows://localhost/{'a' * 32}/{TOKEN}?template=FILE",
        f"mailto://ada:{TOKEN}@localhost?pgppub=FILE",
        f"mailto://ada:{TOKEN}@localhost?pgpprv=FILE",
        f"ntfy://localhost/{TOKEN}?attach=FILE",
    ],
)
def test_options_that_name_a_file_are_refused(url, tmp_path):
    assert "file" in refusal(url.replace("FILE", str(tmp_path / "file")))


@pytest.mark.parametrize(
    "url", [TOKEN, f"nothing://{TOKEN}", "json://", f"twilio://{TOKEN}", f"json://[{TOKEN}"]
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    assert refusal(url).startswith("The channel's URL")


def test_an_option_cannot_name_another_host_or_switch_redirects_on(mailbox):
    assert "not allowed" in refusal(f"{mailbox.url}&smtp=localhost", LOOPBACK)
    assert "redirect" in refusal("json://127.0.0.1/?redirect=yes")


def test_a_webhook_gets_the_text_as_it_is(hook):
    send(hook.url)
    [got] = hook.messages
    assert (got["title"], got["message"], got["type"]) == (MESSAGE.title, MESSAGE.body, "failure")


def test_text_stays_text_in_markdown(hook):
    send(f"{hook.url}?format=markdown")
    assert r"\<b\>x\</b\> & \[a\]\(b\) \*c\*" in hook.messages[0]["message"]


def test_text_stays_text_in_mail(mailbox):
    send(mailbox.url)
    send(f"{mailbox.url}&format=html")
    plain, html = mailbox.mails
    assert (plain["Subject"], plain["To"], plain["Bcc"]) == (MESSAGE.title, "on-call@example.com", None)
    assert (plain.get_content_type(), plain.get_content().splitlines()) == (
        "text/plain",
        MESSAGE.body.splitlines(),
    )
    markup = html.get_body(["html"]).get_content()
    assert "&lt;b&gt;" in markup and "<b>" not in markup


def test_a_redirect_is_not_followed(hook):
    with Webhook() as elsewhere:
        hook.location = f"http://localhost:{elsewhere.port}/"
        with pytest.raises(TryAgain, match="HTTP 307, and redirects are not followed"):
            send(hook.url)
        assert not elsewhere.requests


def test_the_connection_itself_is_held_against_the_list(hook, monkeypatch):
    """The URL passes, and the request would go to a proxy, which must be allowed as well as the receiver."""
    with Webhook() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://localhost:{proxy.port}")
        with pytest.raises(Refused, match="not allowed"):
            send(hook.url)
        assert not proxy.requests and not hook.requests
        send(hook.url, AllowedHosts.of(["127.0.0.1", "localhost"]))
        assert [request.path for request in proxy.requests] == [f"http://127.0.0.1:{hook.port}/{TOKEN}"]


def test_the_workers_own_passwords_are_not_sent(hook, tmp_path, monkeypatch):
    (netrc := tmp_path / ".netrc").write_text("machine 127.0.0.1 login worker password its-own\n")
    monkeypatch.setenv("NETRC", str(netrc))
    send(hook.url)
    assert "Authorization" not in hook.requests[0].headers


def test_a_receiver_that_never_finishes_is_hung_up_on(hook):
    hook.dripping = True

    def reached_it_in_time():
        with pytest.raises(TryAgain, match="did not answer"):
            send(hook.url, timeout_s=1)
        return hook.requests

    wait_for(reached_it_in_time)
    assert hook.hung_up.wait(60)


def test_failures_are_explained_and_nothing_logs_the_url(hook, mailbox, process_log):
    hook.status, mailbox.answer = 503, "554 No thanks"
    with Webhook() as gone:
        pass
    for url, cause in {
        hook.url: "HTTP 503",
        hook.url.replace("json:", "jsons:"): "TLS",
        gone.url: "refused the connection",
        f"{mailbox.url}&name={TOKEN}": "SMTP 554",
    }.items():
        with pytest.raises(SlothError, match=cause) as caught:
            send(url)
        assert TOKEN not in caught.value.detail
    assert process_log
    assert not [each for each in process_log if each.name != "mail.log" and TOKEN in each.getMessage()]


@pytest.fixture
def robots(hook, monkeypatch):
    """Apprise's own code for each service, with the hook in the place of the service's host."""
    base = f"http://127.0.0.1:{hook.port}/"
    monkeypatch.setattr(dingtalk.NotifyDingTalk, "notify_url", base + "?access_token={token}")
    monkeypatch.setattr(wecombot.NotifyWeComBot, "notify_url", base + "?key={key}")
    monkeypatch.setattr(feishu.NotifyFeishu, "notify_url", base + "{token}")
    monkeypatch.setattr(lark.NotifyLark, "notify_url", base)
    return hook


@pytest.mark.parametrize(
    ("url", "taken", "refused", "cause"),
    [
        ("dingtalk://abc", {"errcode": 0}, {"errcode": 310000}, "errcode 310000. Check the robot's security"),
        ("dingtalk://abc", {"errcode": 0}, {"errcode": 130101}, "too many messages"),
        (f"wecombot://{_KEY}", {"errcode": 0}, {"errcode": 93000}, "errcode 93000. Check the URL's token"),
        (f"feishu://{_KEY}", {"code": 0}, {"code": 19024}, "code 19024"),
        (f"lark://{_KEY}", {"code": 0}, {"code": 9499}, "code 9499"),
        ("pushdeer://127.0.0.1:PORT/abc", {"code": 0}, {"code": 80501}, "code 80501"),
        ("json://127.0.0.1:PORT/", {"code": 200}, {"errcode": 40008}, "errcode 40008"),
        ("json://127.0.0.1:PORT/", {"ok": True}, {"ok": False}, "did not take"),
    ],
)
def test_a_refusal_with_http_200_is_a_failure(robots, url, taken, refused, cause):
    url = url.replace("PORT", str(robots.port))
    robots.body = json.dumps(taken).encode()
    send(url)
    robots.body = json.dumps(refused | {"errmsg": TOKEN, "msg": TOKEN}).encode()
    with pytest.raises(TryAgain, match=cause) as caught:
        send(url)
    assert TOKEN not in caught.value.detail and len(robots.requests) == 2


def test_dingtalk_can_verify_the_signature(robots):
    send("dingtalk://SEC123@abc")
    query = parse_qs(urlsplit(robots.requests[0].path).query)
    signed = f"{query['timestamp'][0]}\nSEC123".encode()
    assert query["sign"] == [base64.b64encode(hmac.digest(b"SEC123", signed, "sha256")).decode()]


def test_channels_of_one_robot_share_a_pace_within_its_limit():
    urls = ["dingtalk://abc", "dingtalk://abc/13800000000", "dingtalk://other", f"wecombot://{_KEY}"]
    paces = [pace_of(service_for(url, ANY, 1)) for url in urls]
    assert paces[0] == paces[1] and len({pace.robot for pace in paces}) == 3
    assert all(pace.gap_s > 3 for pace in paces)
    assert pace_of(service_for("json://127.0.0.1/", ANY, 1)) is None


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
def test_a_closed_port_is_refused_however_its_host_is_written(hook, host):
    closed, url = [Endpoint("Sloth's Redis", "localhost", hook.port)], f"json://{host}:{hook.port}/"
    with pytest.raises(Refused, match="a port of Sloth's Redis"):
        check_port(service_for(url, ANY, 1), ClosedPorts(closed))
    with pytest.raises(Refused, match="a port of Sloth's Redis"):
        send(url, ANY, closed=closed)
    assert not hook.requests


def test_a_closed_port_leaves_the_hosts_other_ports_open(hook, mailbox):
    closed = [Endpoint("Sloth's Redis", "localhost", mailbox.port)]
    with pytest.raises(Refused, match="a port of Sloth's Redis"):
        send(mailbox.url, closed=closed)
    check_port(service_for(hook.url, ANY, 1), ClosedPorts(closed))
    send(hook.url, closed=closed)
    assert (len(hook.messages), mailbox.mails) == (1, [])


def test_a_proxy_is_no_way_to_a_closed_port(hook, monkeypatch):
    with Webhook() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        with pytest.raises(Refused, match="a port of Sloth's database"):
            send(hook.url, closed=[Endpoint("Sloth's database", "127.0.0.1", hook.port)])
        assert not proxy.requests and not hook.requests


def test_the_settings_tell_where_sloth_and_its_stores_listen(tmp_path):
    settings = Settings(
        home=tmp_path,
        database_url="postgresql://sloth:pw@db.example:6432/sloth?host=standby.example:6433",
        zookeeper="zk1.example:2182, zk2.example/sloth",
        redis_url="rediss://:pw@redis.example/0",
        log_store_url="https://logs.example:9200",
        public_url="https://sloth.example",
        host="10.0.0.5",
        port=8470,
        admin_port=8471,
    )
    assert {f"{each.host}:{each.port}" for each in of_settings(settings)} == {
        *("db.example:6432", "standby.example:6433", "zk1.example:2182", "zk2.example:2181"),
        *("redis.example:6379", "logs.example:9200", "10.0.0.5:8470", "10.0.0.5:8471"),
    }
