"""Every choice in grouping that trades one kind of mistake for another. The scorer's weights are fitted, not chosen.

These were chosen on held-out people of the sets that the scorer is fitted on. Odds are natural logarithms.
"""

LINK = 4.0  # the odds above which two faces are linked in the graph
WEAK_CUT = 0.25  # a piece is cut while this little holds its two sides together; a clique's best cut is about 1
JOIN = 0.15  # the odds at which a face joins a group: a wrong guess is worse than none
JOIN_PER_SIZE = 0.5  # what a group needs beyond that, times the logarithm of its size up to ten
STAY = -1.0  # the odds at which a face stays in the group that it came to with others
LEAD = 2.5  # by which a face must fit one person better than those who are known to be someone else
SHARPNESS = 10.0  # what a rival's odds lose for each unit of cosine that it is behind
UNLIKE = 25.0  # how fast the odds fall with the cosine below the pairs that grouping meets, and the scorer knows
TWICE = 5.0  # what it takes off a face's odds that the person is in its photo already: a collage, or a mirror
POOR_SECOND = (
    3.0  # a face is not guessed as someone whose odds are this far below another's, even if that one is barred
)
RECONSIDER = 0.04  # the cosine by which a guess must be closer to a face just corrected, to be made again

FACES_PER_OBJECTION = 10  # so many faces of a group outweigh one that was refused, or that shares a photo
PHOTOS_PER_COLLAGE = 3  # two lookalikes who share more than one in so many photos are twins

MEAN_PRIOR = 20  # an album's mean face counts for half once it shows this many people
GROWTH_PRIOR = 4  # faces for each dimension, at which the directions in which children change count for half
SMALL_FOR_EIGENFACES = 500  # faces; in a larger album eigenfaces are to leave faces apart rather than mix people
