"""The words in column names that hint at a column's role."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PARTICIPANT = _words("participant participants subject subjects subj sub sid pid pno pp ppt person patient")
IDENTIFIER = _words("id s vp")
QUALIFIERS = _words("id nr no num number code name")
ITEM = _words("item items word stimulus stim sentence statement picture image face scene")
CLUSTER = _words("school schoolid classid classroom site lab batch plot family dyad")
LATENCY = _words("rt reaction latency dur duration")
OUTCOME = _words("rating score y dv outcome yield gain recall value")
ACCURACY = _words("acc accuracy correct corr")
ANSWER = _words("response responses resp key keys choice answer")
BOOKKEEPING = _words("trial trials block order date year index row this seed version onset timestamp elapsed file age")
CONDITION = _words("condition cond group treatment congruency congruent")
OCCASION = _words("pre post pretest posttest before after baseline followup")
RIGHT_ANSWERS = _words("1 true correct yes")

NO_MEASURE = PARTICIPANT | IDENTIFIER | ITEM | CLUSTER | BOOKKEEPING
