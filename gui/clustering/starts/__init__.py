"""The Clustering tab's second page: which start is best?"""
