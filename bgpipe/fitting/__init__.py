"""What is read from the data before solving: the noise, the spectrum, and which prior suits."""
