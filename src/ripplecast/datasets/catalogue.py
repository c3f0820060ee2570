"""Invented publishers and headlines for simulated streams. No headline depends on how its post fares."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True)
class Category:
    name: str
    patterns: tuple[float, float, float]
    """How often its posts are immediate outbreaks, rise and recede, or come in waves."""
    channels: tuple[float, float, float, float]
    """How often it is shared to Moments, a group chat, a private chat, or favourites."""
    reader_age: float
    """The age of its keenest readers."""
    mastheads: str
    frames: str
    subjects: str

    def headlines(self) -> list[str]:
        pairs = product(self.frames.split("|"), self.subjects.split("|"))
        lines = (frame.format(subject) for frame, subject in pairs)
        return [line[0].upper() + line[1:] for line in lines]


CATEGORIES = (
    Category(
        "news",
        (0.85, 0.13, 0.02),
        (0.58, 0.29, 0.10, 0.03),
        38,
        "Bulletin|Dispatch|Herald|Courier",
        "{} opens ahead of schedule|Five things to know about {}|{} closes for the weekend|"
        "What residents say about {}|First pictures from {}|Plans approved for {}|Crowds gather at {}|"
        "A new timetable for {}|Fog delays the opening of {}|{} turns ten today",
        "the harbour bridge|the night market|the new metro line|the riverside park|the old town library|"
        "the mountain railway|the city aquarium|the ferry terminal|the lantern fair|the botanical garden|"
        "the clock tower|the science museum|the canal walk|the flower market",
    ),
    Category(
        "entertainment",
        (0.62, 0.33, 0.05),
        (0.68, 0.17, 0.12, 0.03),
        24,
        "Marquee|Playbill|Spotlight|Matinee",
        "Behind the scenes of {}|Why everyone is humming {}|{}, reviewed in one minute|"
        "Ten details you missed in {}|{} returns this summer|How they built the sets for {}|"
        "The ending of {}, explained|A first look at {}|{} is going on tour|Rewatching {} on a rainy day",
        "the paper moon musical|the teahouse detective series|the dumpling cartoon|the lighthouse drama|"
        "the robot opera|the slow train documentary|the panda heist film|the rooftop choir show|"
        "the shadow puppet epic|the noodle shop sitcom|the kite maker's tale|the midnight radio play",
    ),
    Category(
        "technology",
        (0.50, 0.45, 0.05),
        (0.55, 0.22, 0.09, 0.14),
        28,
        "Circuit|Lab Notes|Workbench|Signal",
        "How {} really work|We tested {} for a month|The hidden cost of {}|A beginner's guide to {}|"
        "What comes after {}|Seven myths about {}|{}, taken apart|Are {} worth it yet?|"
        "A short history of {}|The quiet rise of {}",
        "folding phones|delivery drones|solar windows|home robots|electric ferries|smart bicycles|"
        "paper batteries|translation earbuds|weather satellites|driverless buses|heat pumps|e-ink notebooks",
    ),
    Category(
        "food",
        (0.25, 0.62, 0.13),
        (0.52, 0.17, 0.15, 0.16),
        33,
        "Kitchen|Pantry|Table|Supper Club",
        "The secret to perfect {}|{} in fifteen minutes|Three ways with {}|Where to find the best {}|"
        "Six mistakes that ruin {}|A village recipe for {}|In praise of {}|{} for a cold evening|"
        "We cooked {} forty times|The surprising story of {}",
        "scallion pancakes|soup dumplings|hand-pulled noodles|tea eggs|mapo tofu|lotus root soup|"
        "sticky rice|sesame buns|hot pot|pickled radish|egg tarts|claypot rice|spring rolls",
    ),
    Category(
        "travel",
        (0.25, 0.63, 0.12),
        (0.62, 0.14, 0.13, 0.11),
        31,
        "Compass|Postcards|Trails|Atlas",
        "Forty-eight hours in {}|{} without the crowds|A slow walk through {}|What to pack for {}|"
        "Sunrise over {}|{} on a small budget|Getting happily lost in {}|Twelve photographs of {}|"
        "By bicycle across {}|The best month to see {}",
        "the tea terraces|the bamboo sea|the salt lakes|the canal towns|the stone forest|the grasslands|"
        "the singing dunes|the fishing islands|the peach valley|the cloud villages|the ice city|"
        "the red hills",
    ),
    Category(
        "money",
        (0.55, 0.40, 0.05),
        (0.47, 0.32, 0.11, 0.10),
        40,
        "Ledger|Abacus|Briefing|Almanac",
        "{}, in five charts|What nobody tells you about {}|The simple arithmetic of {}|A checklist for {}|"
        "Three rules for {}|{}: your questions answered|A calmer approach to {}|Is this the year for {}?|"
        "Lessons from a decade of {}|The small print of {}",
        "renting a first flat|saving for a trip|opening a tea shop|changing careers|retiring early|"
        "buying second-hand|working four days|keeping a budget|selling online|moving to a small town",
    ),
    Category(
        "health",
        (0.12, 0.45, 0.43),
        (0.40, 0.33, 0.19, 0.08),
        52,
        "Remedies|Wellbeing|Daily Stretch|Tonic",
        "What a month of {} feels like|The gentle case for {}|{}: fact and folklore|How to start {} today|"
        "Eight questions about {}|Why spring is the time for {}|{} after sixty|Making a habit of {}|"
        "Tell your family about {}|The old wisdom of {}",
        "walking after dinner|sleeping early|morning tai chi|drinking warm water|taking the stairs|"
        "afternoon naps|square dancing|eating slowly|soaking your feet|balcony gardening|deep breathing",
    ),
    Category(
        "inspiration",
        (0.08, 0.32, 0.60),
        (0.42, 0.27, 0.27, 0.04),
        48,
        "Evening Reader|Letters|Fireside|Musings",
        "What {} can teach us about patience|The parable of {}|Read this before bed: {}|"
        "Good luck begins with {}|A letter to {}|Be more like {}|{} and the art of letting go|"
        "Three wishes from {}|For old friends: the story of {}|A quiet lesson from {}",
        "the old teapot|the lucky carp|the winter plum|the paper crane|the slow river|the last persimmon|"
        "the returning swallow|the mended bowl|the full moon|the mountain pine|the little lantern",
    ),
)

_HOUSES = (
    "Paper Lantern|Blue Heron|Jade Kettle|North Pier|Little Comet|Red Bicycle|Morning Tide|Willow Lane|"
    "Copper Bell|Ginkgo Leaf|Cloud Ladder|Salt and Plum|Night Owl|Green Canal|Silver Kite|Maple Gate"
)


def invent_publishers(count: int, rng: np.random.Generator) -> tuple[NDArray[np.int64], pl.Series]:
    """Each publisher's category, and a name that no other has."""
    houses = _HOUSES.split("|")
    names = [
        (index, f"{house} {masthead}")
        for index, category in enumerate(CATEGORIES)
        for house, masthead in product(houses, category.mastheads.split("|"))
    ]
    table = pl.DataFrame(names, schema=["category", "name"], orient="row")[rng.permutation(len(names))]
    edition, row = np.divmod(np.arange(count), len(table))
    table = table[row].with_columns(edition=pl.Series(edition + 1))
    name = pl.when(pl.col("edition") == 1).then("name").otherwise(pl.format("{} {}", "name", "edition"))
    return table["category"].to_numpy(), table.select(name).to_series()


def invent_titles(category: NDArray[np.int64], rng: np.random.Generator) -> pl.Series:
    """A headline for each post. A category uses up all of its own before it repeats one."""
    headlines: list[str] = []
    chosen = np.empty(len(category), dtype=np.int64)
    for index, kind in enumerate(CATEGORIES):
        own = kind.headlines()
        posts = np.flatnonzero(category == index)
        chosen[posts] = len(headlines) + np.resize(rng.permutation(len(own)), len(posts))
        headlines += own
    return pl.Series(headlines).gather(chosen)
