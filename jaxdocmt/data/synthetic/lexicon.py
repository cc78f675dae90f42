"""The words of the synthetic corpus, in two domains that share their grammar and little else."""

from typing import NamedTuple


class Pair(NamedTuple):
    english: str
    german: str


class Noun(NamedTuple):
    english: str
    german: str
    gender: str


class Lexicon(NamedTuple):
    nouns: list[Noun]
    synonyms: list[list[Noun]]  # Both of one gender, so that nothing but the word tells them apart.
    qualities: list[Pair]  # Of things.
    moods: list[Pair]  # Of people.
    groups: list[Pair]  # Plural, so that "it" never means one.
    verbs: list[Pair]
    places: list[Pair]
    times: list[Pair]
    familiar: list[Pair]  # Those who are called du.
    formal: list[Pair]


def _pairs(text: str) -> list[Pair]:
    return [Pair(*entry.split(" = ")) for entry in text.split(", ")]


def _nouns(**by_gender: str) -> list[Noun]:
    return [Noun(*pair, gender) for gender, text in by_gender.items() for pair in _pairs(text)]


def _synonyms(**by_gender: str) -> list[list[Noun]]:
    return [[noun._replace(german=german) for german in noun.german.split("/")] for noun in _nouns(**by_gender)]


EVERYDAY = Lexicon(
    nouns=_nouns(
        masculine="table = Tisch, chair = Stuhl, coat = Mantel, key = Schlüssel, plate = Teller",
        feminine="lamp = Lampe, cup = Tasse, bag = Tasche, bottle = Flasche, jacket = Jacke",
        neuter="book = Buch, bed = Bett, shirt = Hemd, knife = Messer, picture = Bild",
    ),
    synonyms=_synonyms(
        masculine="lift = Aufzug/Fahrstuhl, armchair = Sessel/Lehnstuhl",
        feminine="carrot = Karotte/Möhre, wallet = Brieftasche/Geldbörse",
        neuter="match = Streichholz/Zündholz, photo = Foto/Lichtbild",
    ),
    qualities=_pairs("old = alt, new = neu, small = klein, big = groß, clean = sauber, cheap = billig, red = rot"),
    moods=_pairs("tired = müde, hungry = hungrig, happy = glücklich, ready = bereit, ill = krank, sad = traurig"),
    groups=_pairs("children = Kinder, guests = Gäste, neighbours = Nachbarn, friends = Freunde"),
    verbs=_pairs("sing = singen, dance = tanzen, read = lesen, cook = kochen, sleep = schlafen, play = spielen"),
    places=_pairs("here = hier, there = dort, upstairs = oben, outside = draußen, at home = zu Hause"),
    times=_pairs("today = heute, now = jetzt, often = oft, again = wieder"),
    familiar=_pairs("Mum = Mama, Dad = Papa, Grandma = Oma, darling = Schatz"),
    formal=_pairs("Doctor = Herr Doktor, Professor = Frau Professorin, sir = mein Herr, madam = gnädige Frau"),
)

FACTORY = Lexicon(
    nouns=_nouns(
        masculine="switch = Schalter, piston = Kolben, hose = Schlauch",
        feminine="pump = Pumpe, screw = Schraube, chain = Kette",
        neuter="valve = Ventil, cable = Kabel, pipe = Rohr",
    ),
    synonyms=_synonyms(
        masculine="screwdriver = Schraubenzieher/Schraubendreher, computer = Computer/Rechner",
        feminine="manual = Anleitung/Gebrauchsanweisung",
    ),
    qualities=_pairs("hot = heiß, rusty = rostig, faulty = defekt, oily = ölig, new = neu, old = alt"),
    moods=_pairs("ready = bereit, trained = geschult, insured = versichert, tired = müde"),
    groups=_pairs("fitters = Monteure, apprentices = Lehrlinge, engineers = Ingenieure"),
    verbs=_pairs("weld = schweißen, drill = bohren, measure = messen, solder = löten"),
    places=_pairs("here = hier, in the hall = in der Halle, in the yard = im Hof"),
    times=_pairs("today = heute, now = jetzt, daily = täglich"),
    familiar=_pairs("mate = Kumpel, lad = Junge"),
    formal=_pairs("Inspector = Herr Inspektor, Director = Frau Direktorin"),
)
