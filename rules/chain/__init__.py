"""Hops that give up before a money call does, or that send it again."""
