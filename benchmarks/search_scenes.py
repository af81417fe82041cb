"""Precision@10 of scenes described in free text, on SUN's categories.

python -m benchmarks.search_scenes SUN_FOLDER...

A photo's category is the name of the folder that it is in. The descriptions are model-written.
"""

import collections
import itertools
import sys
from pathlib import Path

from benchmarks.search_quality import indexed
from benchmarks.timing import row, table
from sos_tf.core.files import walk_photos
from sos_tf.search import queries, ranking

_TOP, _EACH = 10, 25
# SUN's "landscape" is left out, since its mountains, deserts and forests are landscapes too.
_DESCRIPTIONS = {
    "airport": "travellers in an airport terminal",
    "art_gallery": "paintings on the walls of a gallery",
    "auditorium": "rows of seats in a lecture hall",
    "bamboo_forest": "a grove of bamboo",
    "baseball_field": "a baseball diamond",
    "bedroom": "a room with a bed",
    "campus": "university buildings and lawns",
    "computer_room": "a room full of computers",
    "desert": "sand dunes",
    "football_field": "an american football pitch",
    "garden": "flower beds in a garden",
    "highway": "a road with traffic lanes",
    "ice_skating": "skaters on an ice rink",
    "kitchen": "a kitchen with a stove and cupboards",
    "laundromat": "a row of washing machines",
    "library": "shelves full of books",
    "mountain": "mountain peaks",
    "ocean": "waves on the open sea",
    "rainforest": "a dense tropical jungle",
    "sky": "clouds in the sky",
    "tennis_court": "a court for playing tennis",
    "waterfall": "water falling over rocks",
    "windmill": "an old windmill",
}


def main(*folders: str) -> None:
    """Searches the first photos of each category, by name, and prints each query's precision."""
    found: dict[str, dict[str, Path]] = collections.defaultdict(dict)
    for path in itertools.chain.from_iterable(walk_photos(Path(folder)) for folder in folders):
        if path.parent.name in _DESCRIPTIONS:
            found[path.parent.name][path.name] = path
    photos = {
        f"{category}/{name}": paths[name]
        for category, paths in found.items()
        for name in sorted(paths)[:_EACH]
    }
    table(f"Precision@10 among {len(photos)} scenes", "Query", "Precision")
    precisions = []
    with indexed("scenes", photos) as library:
        for category in sorted(found):
            query = queries.parse(_DESCRIPTIONS[category])
            hits = ranking.ranked(library, query.counts, ranking.scorers_for(library.store, query))
            right = sum(hit.path.parent.name == category for hit in itertools.islice(hits, _TOP))
            precisions.append(right / _TOP)
            row(_DESCRIPTIONS[category], precisions[-1])
    row("Mean", f"{sum(precisions) / len(precisions):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
