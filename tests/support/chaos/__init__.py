"""Sends comments through Kafka and workers while breaking everything."""
