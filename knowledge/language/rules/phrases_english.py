"""English wordings, by the plain words that they come to. A wording matches in any inflection.

`@now` marks a change, `@also` an addition, `@new` what may be either, `@maybe` what is not asserted, `@past`
what is over, `@brief` what will soon be, and `@vague` a wording with a second sense. `a=b` is a state that
excludes the other states of `a`.
"""

from knowledge.language.rules.literals import WEEKDAY
from knowledge.language.rules.vocabulary import SINGULAR

PHRASES = {
    "": (
        "a|an|the|please|really|very|quite|just|still|actually|definitely|do|always|absolutely|truly|his|her"
        "|their|its|some|any|these|those|of course|remember that|note that|fyi|btw|by the way|o'clock|where"
        "|already|both|fully|completely"
    ),
    "self": "i|me|user|myself|we|us",
    "self 's": "my|our",
    "not": "never|no|neither",
    "not @now": "no longer|not anymore|no more",
    "@now": (
        "now|anymore|any more|any longer|nowadays|these days|from now on|going forward|as of now|as of today"
        "|again|after all|recently|lately|actually no|correction|it turns out|turns out|instead|finally"
        "|officially|effective immediately"
    ),
    "@new": "new",
    "@also": (
        "also|too|as well|another|additionally|in addition|on the side|second|sometimes|occasionally|besides"
        "|extra|additional|on top of"
    ),
    "@maybe": (
        "might|maybe|perhaps|could|would|should|will|if|whether|probably|possibly|think|consider|hope|wish"
        "|plan to|plan on|want to|going to|about to|intend|dream|wonder|almost|nearly|claim|say|suggest"
        "|pretend|someday|?"
    ),
    "@past": (
        "used to|formerly|previously|once|as a child|as a kid|back then|growing up|originally|at the time"
    ),
    "@brief": (
        "temporarily|for now|for the moment|for the summer|for the winter|for a week|for a month|for a few"
        "|for a while|on vacation|on holiday"
    ),
    "@present": "currently|at the moment|at present|right now",
    ";": "but|because|so|however|although|though|whereas|,|.|!|:|—|(|)",
    "and": "&|or|plus",
    "be": (
        "be called|be named|be known as|work as|serve as|fall on|be set to|be set at|be scheduled for"
        "|be scheduled|be located|be held|take place|happen"
    ),
    "be @now": "become|take over as|be hired as",
    "promote @now": "be promoted to|get promoted to|get a promotion to",
    "be from": "come from",
    "have": "own|have got|hold|possess",
    "have @now": "adopt",
    "have @new": "bought|purchased",
    "like": "love|enjoy|adore|be fond of|be a fan of|be a big fan of|be a huge fan of|be into|be keen on",
    "not like": "hate|dislike|detest|loathe|can not stand|despise",
    "not like @now": "lose interest in|go off|be tired of|be sick of|get tired of",
    "prefer": "would rather|favour|favor|have a preference for",
    "favourite": "favorite",
    "colour": "color",
    "licence": "license",
    "driving licence": "driver 's license|driver 's licence|driving license",
    "over": "rather than",
    "instead-of @now": "instead of|in place of|in favour of|in favor of",
    "named": "named|called|whose name is|by the name of",
    "self go-by": "call me|address me as|refer to me as",
    "go-by": "go by|prefer to be called|like to be called|want to be called",
    "self drive": "my car be",
    "drive": "'s car be",
    "self 's name be": "i be called|i be named|user be called|user be named",
    "live": "reside|be based|be living",
    "live in": "'s home be in|'s home be",
    "self live in": "my home be in",
    "live in @now": "relocate to|settle in|emigrate to|move house to",
    "move @now": "move|move back|move over",
    "work at @vague": "work for",
    "work at": (
        "be employed by|be employed at|have a job at|'s employer be|be an employee of|be an employee at"
    ),
    "self work at": "my employer be",
    "at": "employed by|employed at",
    "work at @now": (
        "accept an offer from|accept an offer at|start at|start working at|start working for|start work at"
        "|start a job at|start a new job at|get a job at|get a new job at|take a job at|accept a job at"
        "|be hired by|get hired by|new job at|start a new role at|start my new job at"
    ),
    "not work @now": (
        "quit my job|leave my job|lose my job|quit their job|leave their job|quit her job|quit his job"
        "|leave her job|leave his job|be laid off|get laid off|be fired|get fired|resign|retire"
    ),
    "join @now": "join",
    "change @now": (
        "change|switch|migrate|upgrade|downgrade|update|rename|reschedule|postpone|delay|push|push back"
        "|bring forward|extend|raise|lower|increase|decrease|reduce|bump|cut|shorten|shift|go up|go down"
        "|be down|be up|rise|drop down|convert|transition|rewrite|port over|slip|double|transfer"
    ),
    "change from @now": "replace|swap|trade|trade in",
    "lead @now": "take over",
    "can @now": "learned to|learnt to|have learned to|have learnt to|learned how to",
    "end @now": (
        "heal|recover|clear up|stop|quit|give up|sell|cancel|drop|ditch|abandon|get rid of|uninstall"
        "|unsubscribe from|recover from|outgrow|step down as|step down from|drop out of|pay off|remove"
        "|discontinue|shut down|come off|be off|be done with|be done|retire from"
    ),
    "leave @now": "leave|move out of|move away from|break up|split up|break up with|split up with",
    "finish @now": "finish|complete|graduate|graduate from|graduate with|wrap up",
    "die @now": "die|pass away",
    "@now start": "start to|begin to|take up",
    "start": "begin|kick off",
    "use": (
        "run on|be built with|be built on|be written in|rely on|be powered by|code in|be deployed on"
        "|be hosted on"
    ),
    "take": "be taking|be prescribed",
    "study": "learn|major in",
    "speak": "can speak|be fluent in|speak fluent",
    "allergic": "allergic to|have an allergy to",
    "wake": "wake up|get up",
    "sleep": "go to bed|go to sleep",
    "expire on": "ends on",
    "depart at": "leaves at|departs at",
    "depart on": "leaves on|departs on",
    "let-fall self 's": "drop my",
    "left-handed": "left handed",
    "smoke": "be a smoker",
    "not smoke": "be a non-smoker",
    "allow": "permit",
    "not allow": "forbid|forbidden|ban|prohibit",
    "require": "mandatory|compulsory",
    "deadline be": "be due|be due by|be due on|due date be",
    "email": "e-mail|email address",
    "phone number": "mobile number|cell number|telephone number",
    "timezone": "time zone",
    "age": "years old|year old|years of age",
    "mother": "mom|mum",
    "father": "dad",
    "manager": "boss|supervisor",
    "colleague": "coworker|co-worker",
    "child": "kid|children",
    "film": "movie",
    "flat": "apartment",
    "repo": "repository",
    "database": "db",
    "postgresql": "postgres",
    "per": "each|every",
    "per day": "daily|a day",
    "per night": "nightly",
    "per sec": "per second",
    "per week": "weekly|a week",
    "per month": "monthly|a month",
    "per year": "yearly|annually|a year",
    "weekdays": "every weekday|on weekdays|monday to friday|monday through friday",
    "full-time": "full time",
    "part-time": "part time",
    "remote": "remotely|from home",
    "onsite": "on-site|on site|in the office|from the office|in person",
    "enabled": "turned on|switched on",
    "disabled": "turned off|switched off",
    "concise": "brief|terse",
    "detailed": "verbose|thorough",
    "fixed": "repaired|resolved",
    "be marriage=single": "be single",
    "be marriage=engaged": "be engaged to|be engaged .",
    "be marriage=engaged @now": "get engaged|get engaged to",
    "be marriage=married": "be married|be married to",
    "be marriage=married @now": "get married|get married to|marry|tie the knot",
    "be marriage=divorced": "be divorced",
    "be marriage=divorced @now": "get divorced|get a divorce|divorce",
    "be diet=vegetarian": "be vegetarian|be a vegetarian|follow a vegetarian diet|eat vegetarian",
    "be diet=vegan": "be vegan|be a vegan|follow a vegan diet",
    "be diet=pescatarian": "be pescatarian|be a pescatarian",
    "be diet=vegetarian @now": "go vegetarian|become vegetarian|become a vegetarian",
    "be diet=vegan @now": "go vegan|become vegan|become a vegan",
    "be pregnancy=expecting": "be pregnant|be expecting a baby",
    "be pregnancy=over @now": "give birth|give birth to",
    "be presence=away": (
        "be on leave|be on parental leave|be on maternity leave|be on paternity leave|be on sick leave"
        "|be on medical leave|be on sabbatical|be off sick"
    ),
    "be presence=back @now": (
        "be back at work|return to work|be back from|return from leave|come back to work"
    ),
    "be with": "be dating|be in a relationship with|be going out with",
    "be job=none": (
        "be unemployed|be out of work|be between jobs|be looking for a job|be job hunting|be looking for work"
    ),
}

_IRREGULAR = (
    "be:was,were,been have:had do:did go:went,gone get:got,gotten take:took,taken give:gave,given "
    "leave:left sell:sold buy:bought drive:drove,driven eat:ate,eaten drink:drank run:ran make:made "
    "meet:met say:said think:thought begin:began,begun become:became write:wrote,written "
    "rewrite:rewrote,rewritten speak:spoke know:knew teach:taught pay:paid lose:lost break:broke "
    "bring:brought rise:rose,risen hold:held wear:wore wake:woke fly:flew see:saw find:found feel:felt "
    "tell:told win:won come:came grow:grew outgrow:outgrew,outgrown spend:spent build:built ride:rode "
    "sleep:slept keep:kept swim:swam send:sent fall:fell lead:led learn:learnt"
)
PAST_FORMS = {
    form: base
    for entry in _IRREGULAR.split()
    for base, forms in [entry.split(":")]
    for form in forms.split(",")
}
PRESENT_FORMS = {
    "am": "be",
    "is": "be",
    "are": "be",
    "being": "be",
    "has": "have",
    "does": "do",
    "goes": "go",
}
_PERSON = r"((?:the )?user|(?-i:[A-Z]\w*))"
# Applied in order, before the wordings are looked up.
REWRITES = {
    r"\bcan(?:'t|not)\b": "can not",
    r"\bwon't\b": "will not",
    r"n't\b": " not",
    r"'m\b": " am",
    r"'re\b": " are",
    r"'ve\b": " have",
    r"'ll\b": " will",
    r"'d\b": " would",
    r"(?<=s)'(?=\s)": "'s",
    r"\bturn(?:ed|s) (\d\d?)\b": r"is now \1 years old",
    r"\b(is|are)( now)? on(?=\W*(?:now\W*)?$)": r"\1\2 enabled",
    r"\b(is|are)( now)? off(?=\W*(?:now\W*)?$)": r"\1\2 disabled",
    r"^(?:I|we|user) (?:have |has )?made ([\w ]{1,40}) (public|private|optional|mandatory)\b": (
        r"\1 is now \2"
    ),
    r"^(?:I|we|user) (?:have |has )?(?:turned|switched) (on|off) ([\w -]{1,40})": r"\2 is now turned \1",
    r"^(?:I|we|user) (?:have |has )?(enabled|disabled) ([\w -]{1,40})": r"\2 is now \1",
    r"^(?-i:([A-Z]\w+)) and (I|user) (got \w+|broke up|split up)": r"\2 \3 with \1",
    r"\b(?:New York City|NYC)\b": "New York",
    r"\b(?:has|have) an? (\w+) allergy\b": r"is allergic to \1",
    r"\b(?:(?:has|have) )?(?:quits?|stopp?(?:ed|s)|g[ai]ven? up) (?=\w{2,}ing\b)": "no longer ",
    r"\b(?:(?:has|have) )?(?:started|begun|began) (?=\w+ing\b)(?!working (?:at|for))": "new ",
    r"(?<=\d) ?(?:secs?|seconds?)\b|(?<=\d)s\b": " sec",  # not the "second" of "a second job"
    r"\$ ?(\d(?:[\d,.]*\d)?k?)": r"\1 dollars",
    r"\b(am|is|are) (not|no longer) ": r"\2 \1 ",  # which leaves "be vegan" in one piece
    r"\b(drink(?:s|ing)?)(?=\W*$| any ?more| again)": r"\1 alcohol",
    r"^his ": "he's ",
    r"^her ": "she's ",
    r"^(their|its) ": "they's ",
    rf"^(?:the )?({'|'.join(sorted(SINGULAR))}) (?:for|of) ([\w' -]{{1,30}}?) (is|are)\b": r"the \2 \1 \3",
    rf"\b(?:every|each) ({WEEKDAY})\b": r"on \1",
    r"\b(an?) pet (?=\w+ (?:named|called)\b)": r"\1 ",
    r"^we are based\b": "our team is based",
    r"^(?-i:([A-Z]\w+)), (my|(?:the )?user's) (\w+(?: \w+)?), ": r"\2 \3 \1 ",
    r"^(my|(?:the )?user's) (\w+(?: \w+)?), (?-i:([A-Z]\w+)), ": r"\1 \2 \3 ",
    rf"^{_PERSON}( now)? reports? to\b": r"\1's manager is\2",
    rf"^{_PERSON}( now)? pays? (.{{1,20}}?) (?:in|for) rent\b": r"\1's rent is\2 \3",
    rf"^{_PERSON} likes? ([\w ]{{1,30}}) better(?=\W*$)": r"\1 prefers \2",
    r"^(I am|(?:the )?user is)( now)? (\d\d)(?=\W*$)": r"\1\2 \3 years old",
    r"^((?:(?!not |never |longer )\w+ ){0,3}?\w+(?<!not)(?<!never)(?<!longer))( now)? uses? (.{1,30}?)"
    r" as (?:my|our|its|their|the) (\w+(?: \w+)?)(?=\W*$)": r"\1's \4 is\2 \3",
    r"^(\w+) (?:has )?(?:took over from|taken over from|replaced) (\w+) as ([\w' ]{1,40})": (
        r"\2 no longer is \3; \1 is now \3"
    ),
    r"(?:\bmy|\buser's) birthplace is\b": "I was born in",
    r"(?:\bmy|\buser's) (?:date of birth|year of birth|birth date) is\b": "I was born on",
    r"\bstart(s?) at (?=\d|noon|midnight|half)": r"begin\1 at ",  # not the "start at" of a new job
    r"\b(?:has|have) (?:an? )?(\w+) intolerance\b": r"is \1 intolerant",
    r"\b(?-i:SF)\b": "San Francisco",
    r"\b(?-i:LA)\b": "Los Angeles",
}
