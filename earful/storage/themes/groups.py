"""Groups of comments that are counted and filtered like themes, under ids of 0 and below."""

# Every comment that was read for points. All shares are shares of this group.
READ = 0
COMPLAINING = -1
LEAVING = -2
# The comment complains, and none of its complaints gives a reason.
VAGUE = -3
# The comment has a specific complaint that fits no theme.
NO_THEME = -4

GROUPS = {"complaining": COMPLAINING, "leaving": LEAVING, "vague": VAGUE, "no theme": NO_THEME}
