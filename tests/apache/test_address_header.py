"""The header by which the crawl becomes an anonymous visitor gives nobody else anything."""

import pytest

from apache_adaptive.config import load_settings
from apache_adaptive.crawler.anonymous_client import secret_header
from apache_adaptive.logs.visitor_keys import VisitorKeys
from tests.rig import html, sections
from tests.stub_server import stub_server


def secret_of(rig):
    return secret_header(VisitorKeys(load_settings(rig.config)))


@pytest.mark.parametrize("per_vhost", [False, True])
def test_htaccess_cannot_print_it_and_it_passes_no_access_rule(rig, per_vhost):
    if per_vhost:
        rig.before_snippet, rig.vhost = "Define ADAPTIVE_PER_VHOST", "Include @CONF@/vhost.conf"
    rules = {
        "art/.htaccess": 'Header set Printed "${ADAPTIVE_ADDRESS_HEADER} ${ADAPTIVE_MOUNT}"',
        "law/.htaccess": "Require ip 10.0.0.0/8",
    }
    assert rig.write(sections() | rules).start().mine()["public_pages"] == 15
    secret, printed = secret_of(rig), rig.visitor().get("/art/").header("Printed")
    assert "/adaptive" in printed and secret not in printed
    assert rig.visitor().get("/law/", {secret: "10.0.0.1"}).status == 403


@pytest.mark.parametrize("own_header", ["X-Forwarded-For", "X-Client"])
@pytest.mark.parametrize("proxied", ["ProxyPass / %s/", "<Location />\nProxyPass %s/\n</Location>"])
def test_it_never_reaches_an_application(rig, own_header, proxied):
    with stub_server(lambda _: (200, {}, html("Application"))) as application:
        rig.modules += " proxy proxy_http"
        rig.vhost = f"RemoteIPHeader {own_header}\n{proxied % application.url}"
        pages = rig.start().mine()["public_pages"]
    if own_header == "X-Forwarded-For" and "Location" not in proxied:
        assert pages == 1 and application.seen
    assert not [each.path for each in application.seen if secret_of(rig) in each.headers]
