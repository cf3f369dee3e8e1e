# apache-adaptive. Every key is optional; the values shown are the defaults or examples.
# Edits apply within seconds, except those marked (Apache): after changing one of these, run
# `apache-adaptive setup` again. docs/configuration.md lists every key.

# state_dir: /var/lib/apache-adaptive  # (Apache)
# store: sqlite                        # or a postgresql:// URL
# mount: /adaptive                     # (Apache)

# cookie:
#   mode: always                       # (Apache) or consent, or none
#   consent: consent=yes               # (Apache) the cookie that your consent banner sets

# logs:
#   trusted_proxies: [203.0.113.0/24]  # (Apache) whose X-Forwarded-For is believed

# sessions:
#   timeout: 30m
#   retention: 60d                     # (Apache) also the cookie's lifetime

# pages:
#   keep_query: [id]                   # beside those that the crawl learns
#   exclude: ["/reset/*"]              # never stored, fetched or shown
#   hide: ["/2026/07/$"]               # never shown, but their links are followed

# crawl:
#   share: 0.1                         # of the site's time, for keeping pages confirmed

# mining:
#   clusters: auto                     # or a number of profiles

# suggestions:
#   pin: [/open-day.html]
#   holdout: 0.05                      # this share gets the popular list, to measure the gain

# appearance:
#   header: /var/www/header.html
#   footer: /var/www/footer.html
#   words:
#     title: Pages for you

# `setup` adds the sites that it finds. A site can override pages, crawl, mining, suggestions,
# appearance, search and report.
#
# sites:
#   www.example.edu:
#     origin: https://www.example.edu
#     connect: 127.0.0.1:443           # where this server answers for it
#     aliases: [example.edu]
#   intranet.example.edu:
#     enabled: false                   # (Apache)
