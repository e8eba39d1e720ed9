"""auto's model of images, volumes and smooth signals."""
