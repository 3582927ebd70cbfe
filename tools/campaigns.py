"""Inert lure campaigns in mild words, which a model of wording is apt to miss. Each file is a variant of its own."""

import re
from random import Random

import pikepdf

from pdfvet.lab.inert import pages

# In each, [a|b] is a choice, # a number and @ a name. The last line is the link's label, or gives a number to call.
CAMPAIGNS = {
    "canteen": """[Canteen|Staff restaurant] menu [for week #|from Monday]
[Hello|Hi|Good morning] @,
The kitchen team has put together [four|five|six] new dishes for the [spring|coming season].
[Tell us|Let us know] which soup and which dessert you would like to see more often.
[Results go up on the notice board by the lifts.|The winners are served on the first Friday.]
[See the dishes|Pick your favourites|Menu ideas]""",
    "photos": """Pictures from the [summer party|team outing|autumn walk]
[Dear|Hi] @,
What a lovely [afternoon|day] it was. @ took about # pictures and has sorted them into an album.
There is a [very good|rather funny] one of you by the [barbecue|lake].
[Thanks again to everyone who helped.|Until next year.]
[The album|Have a look|Album number #]""",
    "tender": """[Drawings|Plans] for lot #, [north|east|south] wing
[Dear|Good afternoon] @,
As agreed on site, the architect has redrawn the [stairwell|roof drainage|loading bay] and the bill of quantities.
Your prices for the [changed|revised] items would be welcome [this month|before the next site meeting].
Kind regards, @, quantity surveyor
[Set of drawings|Revision #|Drawings and quantities]""",
    "Verein": """[Protokoll|Niederschrift] der Mitgliederversammlung Nr. #
[Hallo|Guten Tag] @,
der Vorstand hat die Beschlüsse zum [Sommerfest|Vereinsheim|Spielplan] zusammengestellt.
Anmerkungen zum Entwurf nimmt @ [gern|bis zur nächsten Sitzung] entgegen.
[Sportliche Grüße|Herzliche Grüße]
[Entwurf des Protokolls|Zum Entwurf]""",
    "piano": """Piano tuning, visit #
[Dear|Hello] @,
Our tuner @ will be in your [area|part of town] [next month|in the spring] and has a few mornings free.
An upright takes about [ninety minutes|two hours], and the felts are looked over as well.
[With best wishes from the workshop.|We look forward to seeing you.]
[Workshop telephone|To arrange a morning, ring] +1 202 555 01%""",
}
_NAMES = ("Alex", "Robin", "Sam", "Kim", "Chris", "Toni", "Noor", "Jamie", "Eli", "Dana")
_WORDS = ("maple", "north", "cloud", "river", "stone", "amber", "pixel", "harbor", "lumen", "cedar", "delta", "orbit")


def variant(campaign: str, seed: int) -> bytes:
    """Return one file. Its choices of words, names, numbers, host and path all depend on the seed."""
    random = Random(f"{campaign} {seed}")
    text = re.sub(r"\[(.*?)\]", lambda match: random.choice(match[1].split("|")), CAMPAIGNS[campaign])
    fillers = {
        "#": lambda: random.randrange(10, 900),
        "@": lambda: random.choice(_NAMES),
        "%": lambda: random.randrange(10, 99),
    }
    lines = re.sub("[#@%]", lambda match: str(fillers[match[0]]()), text).splitlines()
    with pikepdf.new() as pdf:
        page = pages.add_page(pdf, lines)
        if "555" not in lines[-1]:
            target = f"https://{''.join(random.sample(_WORDS, 2))}.example/{random.choice(_WORDS)}/{seed}"
            bottom = 757 - 14 * len(lines)
            pages.annotate(pdf, page, "Link", (70, bottom, 220, bottom + 13), A=pages.uri(target))
        return pages.save(pdf)
