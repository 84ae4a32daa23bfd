"""Model calls at half price, through the providers' batch APIs."""
