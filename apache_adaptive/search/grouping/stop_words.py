"""Words that say nothing about a topic."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from ...arrays import Flags, Ints
from ...pages.terms import terms


def _folded(text: str) -> frozenset[str]:
    return frozenset(terms(text))


_ENGLISH = _folded("""
    a an the this that these those each every either any some all both few many much more most
    other such same own no not nor only very too also just even ever again once further now yet
    i me my we us our you your he him his she her hers it its itself they them their
    who whom whose which what when where why how whether here there then than
    and or but so if because since while until however as like
    of to in on at by for from with within without into onto about above below between through
    during before after against over under up down out off upon via per
    am is are was were be been being have has had having do does did doing get
    can could may might must shall should will would ll ve re don
""")

_OTHER_LANGUAGES = (
    _folded("""
        der die das den dem des ein eine einen einem einer eines und oder aber wenn dass als wie
        ich du er sie es wir ihr ihre sich sein seine diese dieser dieses alle nicht auch nur noch
        ist sind war wird werden wurde hat haben kann können hier
        in im an am auf aus bei bis durch für mit nach über um unter von vom vor zu zum zur
    """),
    _folded("""
        le la les un une des du de au aux ce cet cette ces son sa ses leur votre vos notre nos
        je il elle nous vous ils on se qui que qu dont et ou mais si comme ne pas plus tout tous
        est sont être été ont avoir peut dans en par pour sur avec sans sous entre
    """),
    _folded("""
        el la los las lo un una unos unas del al este esta estos su sus tu mi se le que cual
        pero si como cuando donde no más muy todo todos es son ser fue está ha han hay puede
        de en por para con sin sobre entre desde hasta
    """),
    _folded("""
        os as um uma do da dos das no na nos nas ao pelo pela este esta seu sua se que ou mas
        como quando não mais muito são ser foi tem pode de em por para com sem sobre entre até
    """),
    _folded("""
        il lo la gli le un uno una del della dei delle dell al alla nel nella sul questo questa
        suo sua si che ed ma se come anche non più sono essere ha hanno di da in con su per tra
    """),
    _folded("""
        de het een deze dit die dat ik je hij zij we ze uw zich en of maar als ook niet nog er
        is zijn was wordt worden heeft kan van in op aan met voor door naar bij uit over om te tot
    """),
    _folded("""
        bir bu şu her tüm bazı diğer ve veya ya ile ama ancak de da ki mi için gibi kadar göre
        en çok daha olan olarak ise ayrıca hakkında ilgili üzerine nin nın yer
    """),
    _folded("""
        он она оно они мы вы его её их это этот эти все который которые что как где когда
        но или если чтобы не же бы уже только также был была были быть есть может
        на по из от до за для при об со без под над
    """),
)

# Words that fit any subject.
VAGUE_WORDS = _folded("""
    www com org net amp quot see best top great good well first one two available related known
    called include includes including provide provides offer offers featuring
    use used using make made based various
""")

# What web pages say about being web pages. Within one site, these may well be topics.
WEB_WORDS = VAGUE_WORDS | _folded("""
    http https html htm php web internet online site sites website websites page pages
    home homepage official welcome wikipedia encyclopedia free new latest features
    jump skip navigation menu main content contents next previous back
    search find browse click visit view read learn link links result results information info
    contact copyright rights reserved privacy login sign share posted comments
""")

_LANGUAGES = (_ENGLISH, *_OTHER_LANGUAGES)
# Bit i says that the word belongs to language i.
_LANGUAGE_BITS = {
    word: sum(1 << bit for bit, language in enumerate(_LANGUAGES) if word in language)
    for word in frozenset().union(*_LANGUAGES)
}


def are_function_words(words: Sequence[str], counts: Ints) -> Flags:
    """In English, which turns up everywhere, or in the language that fits the counts best.

    The lists cannot simply be joined: "war", "son" and "die" are topics in English.
    """
    bits = np.fromiter(map(_LANGUAGE_BITS.get, words, repeat(0)), np.int64, len(words))
    belongs = (bits >> np.arange(len(_LANGUAGES))[:, None]) & 1
    return (belongs[0] | belongs[np.argmax(belongs @ counts)]) > 0
