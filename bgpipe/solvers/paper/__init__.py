"""The methods of Barbault, Kowalski and Soussen, and the thresholding that they compare with."""
