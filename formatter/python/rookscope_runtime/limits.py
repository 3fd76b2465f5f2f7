"""The limits that keep damage from becoming a hang."""

# A walk hands control back after this many steps, so that its caller can give up.
STEPS_PER_PAUSE = 1 << 12
PAUSES_PER_ITEM = 1 << 10
# The one-line form walks this far to find damage, and this far to count a walk with no `size`.
CHECKED_ITEMS = 128
COUNTED_ITEMS = 10_000
CHECK_PAUSES = 8
# Values inside one one-line form: how deep, and how many in all.
LINE_DEPTH = 24
LINE_VALUES = 400
LISTING_LENGTH = 200
NESTING_DEPTH = 100
POINTERS_FOLLOWED = 200
METHOD_DEPTH = 32
MAX_TEXT = 1 << 20
