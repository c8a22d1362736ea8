"""Training and evaluating models that find objects: Mask R-CNN, Faster R-CNN and SSD."""
