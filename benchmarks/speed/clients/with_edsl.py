"""EDSL runs on this machine, with the local cache that lets it resume, and nothing of its makers' service."""

import csv
import json
import sys
from pathlib import Path

from edsl import Agent, AgentList, Model, QuestionMultipleChoice, Survey

path, url, concurrency = sys.argv[1:]
survey = json.loads(Path(path).read_text())
questions = [
    QuestionMultipleChoice(
        name, item["question"], item["options"], include_comment=False, enumeration="numeric_starts_with_1"
    )
    for name, item in survey["items"].items()
]
agents = AgentList([Agent(name=name, traits={"persona": text}) for name, text in survey["personas"].items()])
limits = {"rpm": 10**8, "tpm": 10**12}
model = Model(survey["model"], service_name="openai_compatible", base_url=url, **limits, **survey["sampling"])
job = Survey(questions).by(agents).by(model)
results = job.run(
    disable_remote_inference=True, disable_remote_cache=True, max_concurrency=int(concurrency), verbose=False
)
with Path("answers.csv").open("w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["persona", "item", "answer"])
    table.writerows([result.agent.name, item, answer] for result in results for item, answer in result.answer.items())
