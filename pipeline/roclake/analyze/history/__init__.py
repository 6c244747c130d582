"""Following values from run to run, and finding where they changed."""
