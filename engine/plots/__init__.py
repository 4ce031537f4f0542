"""Pictures of a table and its mixture, as plain shapes that a window paints.

cloud        the rows to draw, and what is worked out about them once
display      `Display`: a cloud with a mixture, colours and marks
sketch       the shapes, and the `Viewport` they are made for
projections  from a table's columns to the plane
plane, space, pairs, histogram, profile
             one view each, as a `Sketch`
points       rows as dots or pixels, and the row under the pointer
outlines     ellipses, trails, marks and density contours
cutoffs      where one column's groups part, and how often that errs
lens         which view, of which columns: `draw(display, viewport, lens)`
criteria     the BIC of each fit of a search
wording      numbers as text
palette      colours that stay with their components
"""
