import zlib

import pytest

from apache_adaptive.pages import pdf


def document(*streams, title="Annual report"):
    """A PDF with one page for each content stream."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(streams)))
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(streams)}/Kids[{kids}]>>".encode(),
        f"<</Title({title})>>".encode(),
    ]
    for packed in map(zlib.compress, streams):
        contents = f"/Contents {len(objects) + 2} 0 R/Resources{font}"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{contents}>>".encode())
        start = f"<</Filter/FlateDecode/Length {len(packed)}>>stream\n"
        objects.append(start.encode() + packed + b"\nendstream")
    body, table = b"%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R/Info 3 0 R>>\nstartxref\n{len(body)}"
    return body + f"{table}{trailer}\n%%EOF\n".encode()


def text(words):
    return f"BT /F 12 Tf 50 700 Td ({words}) Tj ET\n".encode()


def test_a_pdf_is_found_by_its_text(crawled):
    body = document(text("We opened the new library in May of this year."), text("Zeppelins"))
    site = crawled({"/report.pdf": (200, {"Content-Type": "application/pdf"}, body)})
    (result,) = site.results("zeppelin")
    assert (result["url"], result["title"]) == ("/report.pdf", "Annual report")
    assert site.explain("/report.pdf")["Snippet"].startswith("We opened the new library")


@pytest.mark.slow
def test_what_comes_before_the_time_limit_is_kept(monkeypatch):
    monkeypatch.setattr(pdf, "_MOST_SECONDS", 4)
    slow_pages = [text("Slow") + b"q Q\n" * 50_000] * 300
    _, found = pdf.read_pdf(document(text("Before"), *slow_pages, text("After")))
    assert found.startswith("Before") and "After" not in found


@pytest.mark.slow
def test_a_page_that_unpacks_to_more_than_the_memory_limit_ends_the_reading():
    _, found = pdf.read_pdf(document(text("Before"), b" " * (520 << 20) + text("Within")))
    assert found.split() == ["Before"]


@pytest.mark.parametrize("body", [b"", b"<html>", document(text("Cut"))[:200]])
def test_a_broken_pdf_has_no_text(body):
    assert pdf.read_pdf(body) == ("", "")
