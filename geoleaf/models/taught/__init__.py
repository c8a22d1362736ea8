"""Running a model that `geoleaf teach` wrote: a base model, and a lesson that corrects its answers."""
