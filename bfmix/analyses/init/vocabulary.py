"""The words in column names and labels that hint at a role. They settle what the data's structure leaves open.

The lists are English. The commonest words of German, Dutch, French and Spanish files are translated before they apply.
"""

import re
import unicodedata

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_RESPONSE_TIME = re.compile(r"(?i:resp(?:onse)?[\W_]?times?)(?![a-z])")
_ACCENTS = re.compile("[\u0300-\u036f]")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Units
PARTICIPANT = _words(
    "participant participants subject subjects subj sub sid pid pno pp ppt person patient worker respondent user "
    "child student animal"
)
IDENTIFIER = _words("id uid s vp")
QUALIFIERS = _words("id nr no num number code name file private public")
ITEM = _words("item items word stimulus stimuli stim sentence statement picture image face scene target")
CLUSTER = _words("school class classroom site lab batch plot family dyad")

# Measures
LATENCY = _words("rt reaction latency")
DURATION = _words("dur duration")
OUTCOME = _words("rating score y dv outcome yield gain recall value")
ACCURACY = _words("acc accuracy correct corr")
ERROR = _words("error errors err incorrect")
ANSWER = _words("response responses resp cresp key keys choice answer ans button")
SUMMARY = _words("mean avg average total sum overall diff difference delta change gain effect")
KINDS_OF_MEASURE = LATENCY | ACCURACY | ERROR | _words("score rating sd")
VARIABLE = _words("measure variable scale subscale questionnaire dv")  # a column that says what each row measures
TOTAL = _words("n total trials ntrials size attempts of")

# Predictors
CONDITION = _words("condition cond group grp arm treatment trt manipulation congruency congruent")
CONDITION_LABELS = _words("control ctrl placebo sham waitlist treatment experimental intervention")
TIME = _words("time hour day days week month wave visit period phase")
SEX = _words("sex gender")
BACKGROUND = SEX | _words("age hand handedness handed education region country nationality ethnicity vision")

# What an experiment's software or its staff record beside the design. Only the procedure may be manipulated too.
COUNTER = _words("trial trials index row rownames this rep repeat event")
SITTING = _words("block session run")
EQUIPMENT = _words(
    "date year seed timestamp elapsed started stopped file experimenter tester assistant ra room computer browser os "
    "cubicle booth platform device viewport ip latitude longitude progress finished consent timed timeout"
)
PROCEDURE = _words(
    "order version list counterbalance parity mapping keymap onset offset prev previous status channel attention"
)
LOGISTICS = EQUIPMENT | PROCEDURE
BOOKKEEPING = COUNTER | SITTING | LOGISTICS
SCREEN = _words("task type zone screen display phase part event procedure running sender routine")

# Labels
PRACTICE = _words("practice practise prac pract training train warmup warm demo example")
EXCLUDED = _words("exclude excluded excl outlier")
INCLUDED = _words("include included keep")
FILLER = _words("filler fillers catch")
NO_TRIAL = _words(
    "instruction instructions instr fixation feedback welcome consent debrief break iti blank preload fullscreen "
    "continue preview"
)
YES = _words("1 true yes y correct right")
NO = _words("0 false no n")

_TRANSLATIONS = {  # in lower case, and without accents
    "participant": "versuchsperson vpn proband teilnehmer proefpersoon deelnemer ppn ppnr sujet participante sujeto",
    "rt": "reaktionszeit antwortzeit reactietijd reaccion latenz latence latencia",
    "time": "zeit tijd temps tiempo",
    "correct": "richtig korrekt goed juist exactitude correcte correcto correcta acierto",
    "error": "fehler fout erreur",
    "response": "antwort taste antwoord toets reponse touche respuesta tecla",
    "condition": "bedingung conditie condicion",
    "group": "gruppe groep groupe grupo",
    "sex": "geschlecht geslacht sekse sexe sexo genero",
    "age": "alter leeftijd edad",
    "trial": "durchgang essai ensayo",
    "block": "blok bloc bloque",
    "session": "sitzung sessie sesion",
    "date": "datum fecha",
    "experimenter": "versuchsleiter proefleider experimentateur experimentador",
    "practice": "ubung uebung oefen oefening entrainement pratique practica",
}
_ENGLISH = {word: english for english, words in _TRANSLATIONS.items() for word in words.split()}
_KNOWN = PARTICIPANT | ITEM | CLUSTER | LATENCY | OUTCOME | ACCURACY | CONDITION | BOOKKEEPING


def words_in(name: str) -> frozenset[str]:
    """The words of a name in lower case: "workerId", "WORKER_ID" and "workerid" all give worker and id."""
    words: set[str] = set()
    plain = _RESPONSE_TIME.sub(" rt ", _ACCENTS.sub("", unicodedata.normalize("NFD", name)))
    for word in map(str.lower, _WORD.findall(plain)):
        words.update(_joined_words(_ENGLISH.get(word, word)))
    return frozenset(words)


def _joined_words(word: str) -> tuple[str, ...]:
    """A word cut in two where its end is a word of its own, as in "schoolid" and "mathscore", but not in "valid"."""
    for length in range(1, len(word) - 1) if word not in _KNOWN else ():
        start, end = word[:length], word[length:]
        if (start in _KNOWN and end in QUALIFIERS) or (len(end) > 3 and end in OUTCOME):
            return start, end
    return (word,)
