"""Which domain a fact belongs to, and how much it matters."""

import re
from collections.abc import Sequence

from knowledge.language.rules.user import names_given
from knowledge.language.rules.vocabulary import CHINESE_KIN, KIN
from knowledge.options import DomainOptions
from knowledge.text import domain_key

GENERAL = "general"
_SELF = r"(?:\bi|\buser)(?:'m|'ve| am| is| was| have| has)?(?: now| currently| just| recently| no longer)?"

# The first whose pattern matches is chosen. Health leads: a limited token must not stumble on it.
_BUILT_IN = (
    DomainOptions(
        name="medical",
        description="Health, allergies, conditions and medication",
        importance=0.8,
        patterns=[
            r"\b(?:allerg|anaphyla|intoleran|diagnos|medicat|medicine|prescri|symptom|surger|therap"
            r"|diabet|asthma|migraine|pregnan|vaccin|cancer|disease|disorder|syndrome|epilep|arthrit"
            r"|hypertens|cholesterol|antibiotic|antidepress|depress|anxiety|insomnia|injur|psychiatr|chemo"
            r"|infection|miscarr|co?eliac|bipolar|autis|dyslex)|\b(?:blood (?:type|pressure|sugar|test)"
            r"|heart (?:attack|condition)|(?:back|chest|knee|chronic) pain|insulin|inhaler|epipen"
            r"|adhd|ptsd|hiv|pills?|dose|dosage|\d+ ?(?:mg|mcg)|illness|sick|my (?:doctor|dentist|gp)"
            r"|\w{3,}(?:itis|cillin|statin|formin|pril|oxetine|azepam|profen)|sertraline|aspirin|warfarin)\b"
            r"|\b(?:(?:cardi|onc|neur|dermat|gyna?ec|ur|endocrin|psych|rheumat)ologist|eczema|psoriasis"
            r"|aches|(?:head|tooth|stomach|back|ear)aches?|tumou?r|seizures?|covid|flu|fever|ivf|rehab"
            r"|dementia|alzheimer|parkinson|crohn|schizophreni\w|ocd|ana?emi[ac]|thyroid|fractured?|sprained"
            r"|concussion|had a stroke|panic attacks?|mental health|hospitali[sz]ed|in (?:the )?hospital"
            r"|broken? (?:\w+ )?(?:arm|leg|wrist|ankle|rib|hip|foot|toe|finger|collarbone))\b"
            r"|\b(?:doctor|dentist|dental|gp|hospital|clinic|medical|physio)(?:'?s)? (?:appointment|visit)"
            r"|\b(?:seeing|saw|see|visited) (?:a|the) (?:doctor|dentist|gp)\b|看(?:医生|牙|中医)|复诊|骨折"
            r"|扭伤|受伤|发烧|感冒|肿瘤|化疗|癫痫|湿疹|贫血|[鼻胃肺肝咽节]炎|[头牙胃腰]疼|心理咨询|过敏|确诊"
            r"|诊断|[吃服用停]药|药物|服用|毫克|手术|血压|血糖|血型|哮喘|抑郁|焦虑|失眠|怀孕|疫苗|癌|病(?!毒)"
            r"|症|住院|不耐受|胰岛素|头痛|体检"
        ],
    ),
    DomainOptions(
        name="profile",
        description="Who the user is: name, home, age, languages and occupation",
        importance=0.7,
        patterns=[
            r"\b(?:my|user's) (?:full |first |last |legal |work |personal |home |new )?(?:name|nickname"
            r"|birthday|age|address|e-?mail|phone number|home|hometown|pronouns|time ?zone|nationality"
            r"|native language|occupation)\b|\bcall me\b"
            rf"|{_SELF} (?:live[sd]?|living|based|moved to|relocated|born|grew up|from|speaks?|go(?:es)? by"
            r"|called|named|\d+ years old|(?:got )?(?:single|married|divorced|engaged)|(?:left"
            r"|right)-handed)\b|(?:\bi'm|\bi am|\buser is) an? (?!(?:big |huge )?fan\b|bit\b|little\b)"
            r"|(?:我|用户)的?(?:名字|姓名|生日|年龄|老家|家乡|地址|邮箱|手机号|电话|母语|职业)|叫我"
            r"|(?:我|用户)[^，。的]{0,4}?(?:住在|搬到|搬去|定居|出生|来自|会说|\d+ ?岁|单身|结婚)"
            r"|^(?:我|用户)(?:叫|姓|是一?[名个位])"
        ],
    ),
    DomainOptions(
        name="preferences",
        description="Likes, dislikes, habits and ways of working",
        importance=0.5,
        patterns=[
            r"\b(?:prefer\w*|favou?rite|(?:dis)?likes|(?:i|we|n't|not|longer|really|also) (?:dis)?like"
            r"|loves?|hates?|enjoys?|can(?:'|no)t stand|fan of|vegetarian|vegan|would rather"
            r"|i (?:always|never|usually))\b|喜欢|讨厌|偏好|最爱|爱[吃喝看听好]|习惯|吃素|素食|不吃|不喝"
        ],
    ),
    DomainOptions(
        name="people",
        description="Family, friends, colleagues and pets",
        importance=0.6,
        patterns=[rf"\b(?:{KIN})s?\b|{CHINESE_KIN}"],
    ),
    DomainOptions(
        name="work",
        description="Jobs, projects, tools and decisions",
        importance=0.5,
        patterns=[
            r"\b(?:work(?:s|ed|ing)?|job|employ\w+|company|team|project|client|customer|deadline|meeting"
            r"|stand-?up|sprint|office|salary|career|promot\w+|interview|deploy\w*|repo\w*|branch|database"
            r"|server|api|release|launch|codebase|production|staging|startup)\b|工作|上班|公司|项目|团队|客户"
            r"|会议|[周例开]会|截止|部署|数据库|服务器|代码|入职|离职|面试|工资"
        ],
    ),
    DomainOptions(name=GENERAL, description="Anything else", importance=0.4),
)
_VITAL = re.compile(r"allerg|anaphyla|epipen|insulin|过敏|胰岛素", re.IGNORECASE)


def known_domains(own: Sequence[DomainOptions]) -> dict[str, DomainOptions]:
    return {domain_key(domain.name): domain for domain in (*_BUILT_IN, *own)}


def choose_domain(text: str, own: Sequence[DomainOptions], among: Sequence[str] = ()) -> str:
    """The user's own patterns come first. `among` limits the choice, where it is not empty."""
    text = text[:2000].replace("’", "'")
    for domain in (*own, *_BUILT_IN):
        name = domain_key(domain.name)
        if (not among or name in among) and (
            any(re.search(pattern, text, re.IGNORECASE) for pattern in domain.patterns)
            or (name == "profile" and names_given(text))
        ):
            return name
    return GENERAL if not among or GENERAL in among else among[0]


def weigh(text: str, domain: str, own: Sequence[DomainOptions]) -> float:
    for candidate in (*own, *_BUILT_IN):
        if candidate.importance is not None and domain_key(candidate.name) == domain:
            return (
                0.9
                if candidate in _BUILT_IN and (_VITAL.search(text) or names_given(text))
                else candidate.importance
            )
    return 0.5
