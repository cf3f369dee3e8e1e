import json
import re


def links(reply):
    return re.findall(r'href="(/(?:art|law|sea)/[^"]*)"', reply.text)


def test_pages_of_results_together_are_the_json_list(handler):
    urls = [hit["url"] for hit in json.loads(handler.get("/search.json?q=length").text)["results"]]
    paged = [link for n in (1, 2, 3) for link in links(handler.get(f"/search?q=length&page={n}"))]
    assert len(urls) == 22
    assert paged == [url for url in urls if url != "/"]


def test_a_page_number_past_the_end_gives_the_last_page(handler):
    assert (
        handler.get("/search?q=length&page=99").text == handler.get("/search?q=length&page=3").text
    )


def test_the_query_stays_text(handler):
    text = handler.get("/search?q=%22%3E%3Cimg+src%3Dx%3E").text
    assert "&lt;img src=x&gt;" in text and "<img" not in text


def test_too_long_a_query_is_refused_in_both_formats(handler):
    for target in ("/search", "/search.json"):
        reply = handler.get(f"{target}?q={'a' * 301}")
        assert reply.status == 400 and "too long" in reply.text
