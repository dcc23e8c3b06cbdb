"""QSTN asks each item in a new context, through the openai SDK, and keeps the replies as they come."""

import json
import sys
from pathlib import Path

import pandas as pd
from openai import AsyncOpenAI
from qstn.parser import raw_responses
from qstn.prompt_builder import LLMPrompt, generate_likert_options
from qstn.survey_manager import conduct_survey_single_item
from qstn.utilities import create_one_dataframe, placeholder

path, url, concurrency = sys.argv[1:]
survey = json.loads(Path(path).read_text())
items = survey["items"]
questionnaire = pd.DataFrame(
    {"questionnaire_item_id": list(items), "question_content": [item["question"] for item in items.values()]}
)
options = {name: generate_likert_options(len(item["options"]), item["options"]) for name, item in items.items()}
prompt = f"{placeholder.PROMPT_QUESTIONS}\n{placeholder.PROMPT_OPTIONS}\nReply with the number only."
interviews = [
    LLMPrompt(questionnaire, name, system_prompt=persona, prompt=prompt).prepare_prompt(answer_options=options)
    for name, persona in survey["personas"].items()
]
results = conduct_survey_single_item(
    AsyncOpenAI(base_url=url),
    interviews,
    client_model_name=survey["model"],
    api_concurrency=int(concurrency),
    print_progress=False,
    **survey["sampling"],
)
answers = create_one_dataframe(raw_responses(results))
answers.rename(columns={"llm_response": "answer"}).to_csv("answers.csv", index=False)
