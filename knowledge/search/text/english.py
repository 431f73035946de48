"""What search knows about English: words that carry no subject, how to stem the rest, and a few synonyms."""

from functools import lru_cache

import Stemmer

STOP_WORDS = frozenset(
    """
    a about above after again against all also am an and any anything are aren't as at be because been before
    being below between both but by can can't cannot could couldn't did didn't do does doesn't doing don't
    done down during each ever for from had hadn't has hasn't have haven't having he her here hers herself him
    himself his how i if in into is isn't it its itself just me might mine more most much must my myself no
    nor not of off on once only or other our ours ourselves out over own please shall she should shouldn't so
    some something such than that the their theirs them themselves then there these they this those through to
    too under until up us very was wasn't we were weren't what when where which while who whom whose why will
    with won't would wouldn't you your yours yourself yourselves
    """.split()  # noqa: SIM905
)

# Questions use a verb's base form ("what did I buy?") and answers its past ("I bought"), which a stemmer
# cannot connect. Forms that are common words in their own right (left, rose, bit) are not listed.
_IRREGULAR = """
    become:became begin:began,begun bite:bitten blow:blew,blown break:broke,broken bring:brought build:built
    buy:bought catch:caught child:children choose:chose,chosen come:came deal:dealt dig:dug draw:drew,drawn
    drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought
    find:found fly:flew,flown foot:feet forget:forgot,forgotten freeze:froze,frozen get:got,gotten
    give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held keep:kept
    know:knew,known lead:led learn:learnt lend:lent lose:lost make:made man:men mean:meant meet:met mouse:mice
    pay:paid person:people ride:rode,ridden run:ran say:said see:saw,seen seek:sought sell:sold send:sent
    shoot:shot show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
    steal:stole,stolen swim:swam,swum take:took,taken teach:taught tell:told think:thought throw:threw,thrown
    tooth:teeth understand:understood wake:woke,woken wear:wore,worn wife:wives win:won woman:women
    write:wrote,written
"""
_BASE_FORMS = {
    form: base
    for base, forms in (entry.split(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}

# What people ask about themselves, and the words in which they told it. A small model misses these:
# it finds "Where do I live?" and "I moved to Lisbon" unrelated.
_RELATED = """
    live:move,relocate,reside,settle address:live,move work:job,employ,employer,join,hire
    job:work,career,profession,hire employer:work,join,hire name:call birthday:born age:old,born
    wife:spouse,marry husband:spouse,marry spouse:wife,husband,marry partner:wife,husband,girlfriend,boyfriend
    mother:mom,mum mom:mother,mum mum:mother,mom father:dad dad:father parent:mother,father,mom,mum,dad
    child:kid,son,daughter kid:child,son,daughter sibling:brother,sister boss:manager manager:boss
    allergy:allergic allergic:allergy favourite:favorite favorite:favourite pet:dog,cat,puppy,kitten
    travel:trip,visit,fly trip:travel,visit,fly
"""


@lru_cache(maxsize=30_000)
def stem(word: str) -> str:
    # A stemmer keeps the word in hand as its state, so threads cannot share one.
    return str(Stemmer.Stemmer("english", 0).stemWord(_BASE_FORMS.get(word, word)))


# For a word's stem: itself, and the stems that may stand for it.
RELATED_STEMS = {
    stem(word): [stem(one) for one in (word, *others.split(","))]
    for word, others in (entry.split(":") for entry in _RELATED.split())
}
