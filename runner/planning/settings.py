"""What a question adds to its model's settings, and the refusal of a model whose host cannot do that."""

from runner.errors import InputError
from runner.planning.bodies import Settings
from runner.planning.roster import Member
from runner.spec.model import Spec
from runner.survey.answer_schema import answer_format
from runner.survey.design import METHODS, STATED, Method
from runner.survey.forms import Form
from runner.survey.model import Item

# Some hosts give log-probabilities as these settings have bent them.
_SAMPLING = ("temperature", "top_p", "top_k", "min_p")
_STATED_TOKENS = 40  # a line for each of six or seven options


class ModelSettings:
    """One model's settings for each kind of question, made once."""

    def __init__(self, member: Member, spec: Spec) -> None:
        self.target = member.target
        self._member = member
        self._spec = spec
        self._plain = Settings(member, member.record.asked)
        self._stated = Settings(member, member.record.asked, usual_output=_STATED_TOKENS)
        self._first_token = {
            name: self._for_first_token(METHODS[name]) for name in spec.methods if METHODS[name].is_exact
        }
        self._constrained: dict[tuple[str, int, tuple[int, ...]], Settings] = {}

    def of(self, form: Form) -> Settings:
        method, item = form.method, form.item
        if method.is_exact:
            return self._first_token[method.name]
        if method.is_distribution:
            return self._stated
        if method.reply != "pick" or self._spec.answer_format == "free":
            return self._plain
        shape = (item.kind, item.picks, item.shown_numbers(form.order))
        if shape not in self._constrained:
            self._constrained[shape] = self._with_schema(item, shape[-1])
        return self._constrained[shape]

    def _for_first_token(self, method: Method) -> Settings:
        """For the model's own probabilities, whatever the study's sampling."""
        target = self._member.target
        body = {name: value for name, value in self._plain.body.items() if name not in _SAMPLING}
        body |= {"temperature": 1, **target.wire.first_token_fields()}
        reasons = target.wire.ineffective(body)
        if why := reasons.get("logprobs") or reasons.get("top_logprobs"):
            raise InputError(
                f"Method {method.name} needs log-probabilities, which {target.name} cannot give (`logprobs` is {why}). "
                f"Method {STATED.name}, in which the model states a distribution, works with every model."
            )
        return Settings(self._member, body, needs_first_token=True, usual_output=1)

    def _with_schema(self, item: Item, numbers: tuple[int, ...]) -> Settings:
        target, body = self._member.target, self._plain.body
        if "response_format" in body:
            raise InputError(
                f"`answer_format: constrained` sets `response_format`, which {target.name} has in its `extra_body` "
                "too. Remove one of the two."
            )
        reasoning_first, bounds_lists = self._spec.reasoning_first, target.wire.bounds_lists
        body = body | {
            "response_format": answer_format(item, numbers, reasoning_first=reasoning_first, bounds_lists=bounds_lists)
        }
        if why := target.wire.ineffective(body).get("response_format"):
            raise InputError(
                f"`answer_format: constrained` needs a host that enforces a schema, and that of {target.name} does not "
                f'(`response_format` is {why}). Use "answer_format": "free", or another model.'
            )
        return Settings(self._member, body)
