"""How much water to pour, and when. Every weight is in grams."""

RATIOS = {"mild": 17, "regular": 16, "strong": 14}
BLOOM = 2
LARGEST_POUR = 70


def water_for(dose, strength="regular"):
    if dose <= 0:
        raise ValueError("The dose must be more than 0 grams.")
    return dose * RATIOS[strength]


def pours(dose, strength="regular"):
    """What the scale reads after each pour, starting with the bloom."""
    water = water_for(dose, strength)
    poured = dose * BLOOM
    steps = [poured]
    while poured < water:
        poured = min(poured + LARGEST_POUR, water)
        steps.append(poured)
    return steps
