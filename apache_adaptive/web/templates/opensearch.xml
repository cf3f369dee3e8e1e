<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>{{ site.name.removeprefix("www.")[:16] }}</ShortName>
  <Description>{{ words.search_label }}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Url type="text/html" template="{{ site.origin or '' }}{{ mount }}/search?q={searchTerms}"/>
</OpenSearchDescription>
