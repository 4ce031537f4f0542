"""The Accuracy tab: how much data do I need?"""
