"""The role that a class's name implies."""

import re

from geoleaf.core.card import Role

# The first role with a matching word wins, so "dead leaf" is dead and "leaf spot" is infected.
_WORDS: dict[Role, str] = {
    "non_plant": "nonplant background bg soil ground bare shadow residue stubble weed weeds sky water road",
    "dead": "dead senescent senesced defoliated",
    "infected": "infected diseased disease unhealthy sick lesion lesions symptom symptoms spot spots rust "
    "blight mildew chlorotic chlorosis necrotic necrosis discoloured discolored",
    "healthy": "healthy green leaf leaves plant plants crop canopy vegetation foliage",
}
_NEGATIONS = {"non", "not", "no", "un", "without", "free", "less", "absent", "negative", "resistant", "zero"}
_NOT_PLANT = re.compile("(non|not|no) (plant|vegetation|crop|leaf)")


def role_of(name: str) -> Role | None:
    """The role of a class such as `leaf_spot` or `Background`; None if the name does not settle it."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    roles = [role for role, known in _WORDS.items() if set(words) & set(known.split())]
    if _NEGATIONS & set(words):
        return "non_plant" if _NOT_PLANT.fullmatch(" ".join(words)) else None  # "rust free" is no rust
    if "healthy" in words and roles != ["healthy"]:
        return None  # "healthy or rust"
    if "non_plant" in roles and {"infected", "dead"} & set(roles):
        return None  # "water-soaked lesion", "dead weed"
    if roles == ["healthy"] and "healthy" not in words and set(words) - set(_WORDS["healthy"].split()):
        return None  # "leaf miner" and "yellow leaf" are not healthy for mentioning a leaf
    return roles[0] if roles else None
