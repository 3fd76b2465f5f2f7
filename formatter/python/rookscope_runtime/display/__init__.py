"""What is shown for a value: a one-line form and children.

`value_views.view_of` is the way in. It gives a `View`, such as a `LayoutView`, which runs the
functions of a bound layout. Children that may be many come as a `Listing`, and `iteration` finds
them only as they are asked for, checking for damage on the way. A failure becomes a `Fault`, which
is shown in place of the value.

The debugger shows a child by itself where it can. For any other child, such as a group, the adapter
makes a placeholder: a made-up value that leads back to the view. `NestingTracker` makes that
choice, and ends the showing of objects that contain each other.
"""
