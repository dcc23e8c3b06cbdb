"""Where the `wvs` items stand in the World Values Survey's wave 7 questionnaire."""

# One question an item, but a question for each place of a ranking and for each child quality (1 is "mentioned").
WVS_COLUMNS = {
    "god": ("Q164",),
    "child_qualities": tuple(f"Q{number}" for number in range(7, 18)),
    "abortion": ("Q184",),
    "pride": ("Q254",),
    "authority": ("Q45",),
    "aims": ("Q152", "Q153"),
    "happiness": ("Q46",),
    "homosexuality": ("Q182",),
    "petition": ("Q209",),
    "trust": ("Q57",),
    "postmaterialism": ("Q154", "Q155"),
}
