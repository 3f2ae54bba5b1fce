"""Figures of tppinn-mpi's runs."""
