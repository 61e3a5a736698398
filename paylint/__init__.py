"""paylint finds payment code and configs that mistake "no answer" for "no charge"."""

__version__ = "0.1.0"
