"""Several vhosts, other mounts, the operator's own look, and edits to the settings."""

from tests.logs_by_hand import eventually, visits
from tests.rig import SITE, html, sections
from tests.stub_server import stub_server


def vhost(name, folder, extra=""):
    return f"""
        <VirtualHost *:@PORT@>
            ServerName {name}
            DocumentRoot @DOCROOT@/{folder}
            {extra}
        </VirtualHost>
    """


def test_nothing_crosses_between_sites(rig):
    rig.write(sections(["art"]) | {f"two/{k}": v for k, v in sections(["law"]).items()})
    rig.server = vhost("two.example", "two", "ServerAlias www.two.example") + vhost(
        "out.example", "two", "ServerAlias *.example"
    )
    rig.settings["sites"] |= {
        "two.example": {
            "origin": f"http://two.example:{rig.port}",
            "connect": f"127.0.0.1:{rig.port}",
            "aliases": ["www.two.example"],
            "appearance": {"words": {"title_default": "Beliebte Seiten"}},
        },
        "out.example": {"enabled": False, "aliases": ["*.example"]},
    }
    rig.start().mine()
    visitor = rig.visitor().browse("/art/0.html", "/art/1.html")
    eventually(lambda: visitor.suggestions()["personalised"])
    visitor.headers["Host"] = "www.two.example"
    assert visitor.suggestions()["personalised"] is False
    assert not [page for page in visitor.suggested() if "art" in page]
    assert "Beliebte Seiten" in visitor.get("/adaptive/").text
    assert '"results": []' in visitor.get("/adaptive/search.json?q=art").text

    for host in ("out.example", "Any.Example:80"):
        left_out = rig.visitor(host).browse("/")
        assert not left_out.cookies and left_out.get("/adaptive/").status == 404
    assert rig.visitor("two.example").request("HEAD", "/").header("Set-Cookie")
    rig.visitor("forged.test").browse("/art/2.html")  # The first vhost answers.
    eventually(lambda: len(rig.cli.sessions()) == 2)
    assert {session["site"] for session in rig.cli.lines("sessions")} == {SITE}


def test_another_mount_header_footer_pins_and_default_url(rig):
    (rig.folder / "header.html").write_text("\ufeff<html><body><p>Our header {{ 1 }}</p>")
    (rig.folder / "footer.html").write_text("<p>Our footer</p></body></html>")
    rig.settings |= {
        "mount": "/for/you",
        "appearance": {"header": "header.html", "footer": "footer.html"},
        "suggestions": {"pin": ["/sea/3.html", "/unlinked.html"], "default_url": "/art/"},
    }
    rig.write(sections() | {"unlinked.html": html("Unlinked")}).start().mine()
    assert rig.visitor().get("/for/you/").header("Location") == "/art/"
    visitor = rig.visitor().browse("/law/0.html")
    text = eventually(lambda: visitor.get("/for/you/").text)
    assert text.lstrip().startswith("<html><body><p>Our header {{ 1 }}") and "Our footer" in text
    assert text.index("/sea/3.html") < text.index("/law/1.html") and "unlinked" not in text
    assert 'href="/art/">Go to' in text and visitor.get("/for/you/style.css").status == 200


def test_edits_apply_by_themselves_and_broken_ones_do_not(rig):
    (rig.folder / "templates").mkdir()
    rig.settings["appearance"] = {"templates": "templates"}
    rig.write(sections()).start().mine()

    def everywhere(check):
        return eventually(lambda: all(check(rig.visitor()) for _ in range(6)))

    rig.settings["pages"] = {"exclude": ["/art/"]}
    rig.save_settings()
    everywhere(lambda visitor: not any("art" in page for page in visitor.suggested("limit=50")))
    (rig.folder / "templates/item.html").write_text("<li class=ours>{{ title }}</li>")
    everywhere(lambda visitor: "class=ours" in visitor.get("/adaptive/fragment").text)
    (rig.folder / "templates/item.html").write_text("{% broken")
    everywhere(lambda visitor: "<li><a" in visitor.get("/adaptive/fragment").text)

    rig.config.write_text("pages: {exclude: [no")
    eventually(
        lambda: rig.visitor().suggested() and "stay in force" in rig.apache.error_log.read_text()
    )
    assert not any("art" in page for page in rig.visitor().suggested("limit=50"))

    started = set(rig.descendants("(wsgi:"))
    rig.apache.reload()  # As log rotation does every night.
    eventually(lambda: started.isdisjoint(rig.descendants("(wsgi:")))
    assert not any("art" in page for page in rig.visitor().suggested("limit=50"))
    assert rig.visitor().browse("/sea/5.html").get("/adaptive/search?q=sea").status == 200
    rig.save_settings()
    eventually(lambda: "/sea/5.html" in {event[2] for event in rig.events()})


def test_markup_from_pages_stays_text(rig):
    hostile = "&lt;script&gt;alert(1)&lt;/script&gt;"
    name = "/x%22%3E%3Cimg%3E.html"
    rig.write(
        {
            "index.html": html("Home", links=[name, "/other.html"]),
            "other.html": html("Other"),
            'x"><img>.html': html(hostile, f"{hostile} " * 3),
        }
    )
    rig.start().mine()
    for target in ("", "fragment", f"fragment?page={name}", "search?q=%3Cscript%3Ealert"):
        text = rig.visitor().get(f"/adaptive/{target}").text
        assert "<script" not in text and "<img" not in text and "adaptive" in text
    assert name in rig.visitor().suggested()


def test_unlinked_pages_need_enough_visitors(rig):
    rig.settings["pages"] = {"unlinked": True}
    rig.write(
        {"index.html": html("Home"), "busy.html": html("Busy"), "shared.html": html("Shared")}
    )
    rig.start().cli("import", "-", input=visits([["/busy.html"]] * 3 + [["/shared.html"] * 5] * 2))
    rig.mine()
    assert set(rig.visitor().suggested()) == {"/busy.html"}


def test_mount_opens_no_way_round_a_proxys_access_rules(rig):
    with stub_server(lambda _: (200, {}, "private")) as back_end:
        rig.modules += " proxy proxy_http"
        rig.vhost = f"""
            RewriteEngine on
            RewriteRule ^ {back_end.url}%{{REQUEST_URI}} [P]
            <Proxy *>
                Require ip 10.0.0.0/8
            </Proxy>
        """
        assert rig.start().visitor().get("/adaptive/x").status == 403


def test_site_behind_a_proxy_that_ends_tls_is_crawled(rig):
    rig.vhost = """
        ServerName https://www.example.edu
        <If "%{HTTP:X-Forwarded-Proto} != 'https'">
            Redirect https://www.example.edu/
        </If>
    """
    rig.settings["sites"][SITE] = {"origin": f"https://{SITE}", "connect": rig.url}
    assert rig.write(sections()).start().mine()["public_pages"] == 22
    assert "Secure" in rig.visitor(X_Forwarded_Proto="https").get("/").header("Set-Cookie")
