apiVersion: v2
name: vacancy
description: Vacancy's server, its capture agent, or both.
type: application
version: 0.1.0
