"""The only description of a picture: plain shapes, which `gui.widgets.plot` paints.

For any picture
    sketch       the shapes, and the `Viewport` they are made for
    charts       curves, dots and bands, from values in their own units
    scales       linear and logarithmic axes, and their ticks
    margins      the axes' labels and the legend, laid out
    labels       texts fitted into their room

For a table and its mixture, of any family
    cloud        the rows to draw, and the axis of each column
    display      a cloud with a mixture, colours and marks
    views        which view, of which columns: `draw(display, viewport, view)`
    histogram, plane, space, pairs, profile, items
                 one view each
    projections  from a table's columns to the plane
    points       rows as dots or pixels, and the row under the pointer
    geometry     where a mixture's components lie: centres, outlines, contours
    overlays     those, and trails and marks, as shapes
    cutoffs      where one column's groups part, and how often that errs
    criteria     the BIC of each fit of a search
    palette      names and colours that stay with their groups
"""
