// Reads what explorer/packing.py wrote.
function startExplorer({ sampled, filters, tags: named, paragraphs, parts: stored, rows }) {
  const PAGE = 12;
  const NOT_IN_PLACE = new Set(["model", "instrument", "item", "theme", "outcome"]);
  const text = (ids) => ids.map((id) => paragraphs[id]).join("");
  const tags = new Map(
    filters.flatMap(({ field, options }) => options.map((tag) => [tag, { field, value: named[tag][0], label: named[tag][1] }])),
  );
  const selects = new Map();
  let matching = [];
  let shown = 0;

  function passage(className, ids, language) {
    const node = element("pre", className, text(ids));
    node.lang = language;
    node.dir = "auto";
    if (className !== "question") node.tabIndex = 0; // it may scroll
    return node;
  }

  function folded(title, className, messages, language) {
    const details = element("details", className);
    details.append(element("summary", "", title));
    for (const [role, ids] of messages) {
      if (role) details.append(element("div", "role", role));
      details.append(passage("", ids, language));
    }
    return details;
  }

  const option = (item, n) => (item.options[n - 1] ? `${n} (${item.options[n - 1]})` : `${n}`);

  function sharesTable(item, columns) {
    const table = element("table", "shares");
    table.createTHead().insertRow().append(...["Percent", ...Object.keys(columns)].map((name) => element("th", "", name)));
    const body = table.createTBody();
    item.options.forEach((_, n) => {
      const shares = Object.values(columns).map((column) => element("td", "", column[n]));
      body.insertRow().append(element("th", "", option(item, n + 1)), ...shares);
    });
    return table;
  }

  function facts({ item, reading, shares, person, people: [key] }) {
    const options = (numbers) => numbers.map((n) => option(item, n)).join("; ");
    const readBy = reading.byJudge ? "Judge’s verdict" : reading.reordered ? "Mapped back to" : "Read as";
    const list = element("dl");
    const lines = {
      Person: person,
      [shares ? "Likeliest" : readBy]: options(reading.answer) || (reading.byJudge && "no option"),
      "Why no answer": reading.reason,
      "On the options": shares?.mass && `${shares.mass}% of the probability`,
      "People’s key": options(key),
    };
    for (const [name, words] of Object.entries(lines)) {
      if (!words) continue;
      const value = element("dd", "", words);
      value.dir = "auto";
      value.lang = item.language;
      list.append(element("dt", "", name), value);
    }
    return list;
  }

  function card(index) {
    const row = Object.fromEntries(Object.keys(stored).map((part) => [part, stored[part][rows[part][index]]]));
    const { item, reading, shares, reply: [reply, reasoning], people: [, peoplesShares] } = row;
    const own = [...row.place.tags, ...reading.tags].map((tag) => tags.get(tag));
    const tag = (field) => own.find((each) => each.field === field);
    const [language, outcome] = [tag("language").value, tag("outcome")];
    const labels = filters.filter(({ field, hidden }) => !hidden && !NOT_IN_PLACE.has(field)).map(({ field }) => tag(field).label);
    const place = element("span", "place");
    place.append(...[...labels, item.id].flatMap((label) => [element("bdi", "", label), " · "]), `repetition ${rows.repetition[index]}`);
    const head = element("header");
    head.append(
      element("b", "", tag("model").label),
      place,
      element("span", `outcome ${outcome.value}`, outcome.label + (reading.cut ? ", cut by the token limit" : "")),
    );
    const node = element("article", "card");
    node.tabIndex = -1;
    node.append(head, row.question.length ? passage("question", row.question, language) : passage("question", item.text, item.language));
    node.append(reply.length ? passage("reply", reply, language) : element("p", "muted", "No reply text."), facts(row));
    if (shares) node.append(sharesTable(item, { ...shares.columns, ...(peoplesShares.length && { People: peoplesShares }) }));
    if (row.prompt.length) node.append(folded("Exact prompt", "prompt", row.prompt, language));
    if (reasoning.length) node.append(folded("Reasoning", "reasoning", [["", reasoning]], language));
    if (row.judge.length) node.append(folded("Judge’s prompt and reply", "judge-prompt", row.judge, language));
    return node;
  }

  function showMore() {
    const cards = matching.slice(shown, shown + PAGE).map(card);
    byId("cards").append(...cards);
    shown += cards.length;
    byId("more").hidden = shown === matching.length;
    const among = sampled ? " in the sample" : "";
    byId("count").textContent = matching.length
      ? `Showing ${shown} of ${matching.length.toLocaleString("en")} that match${among}.`
      : `Nothing matches${among}.`;
    return cards[0];
  }

  // A filter is tried on each distinct value of its part, and not on each row.
  function narrow(part, fits) {
    const [fitting, numbers] = [stored[part].map(fits), rows[part]];
    matching = matching.filter((index) => fitting[numbers[index]]);
  }

  function refresh() {
    matching = rows.repetition.map((_, index) => index);
    for (const { field, part } of filters) {
      const { value } = selects.get(field);
      if (value) narrow(part, (each) => each.tags.includes(Number(value)));
    }
    const words = byId("search").value.trim().toLowerCase();
    if (words) narrow("reply", ([reply]) => text(reply).toLowerCase().includes(words));
    shown = 0;
    byId("cards").replaceChildren();
    showMore();
  }

  function choose(query) {
    for (const { field, options } of filters) {
      const select = selects.get(field);
      const wanted = query.get(field);
      const known = options.find((tag) => tags.get(tag).value === wanted);
      // A value that no row has must match nothing, and not everything.
      select.querySelector("[value='-1']")?.remove();
      if (wanted && known === undefined) select.append(new Option(`${wanted} (none here)`, -1));
      select.value = known ?? (wanted ? -1 : "");
      select.parentElement.hidden = select.dataset.hidden === "true" && select.value !== "-1";
    }
    byId("search").value = query.get("text") ?? "";
    refresh();
    return byId("count");
  }

  function chosenByHand() {
    const chosen = [...selects].filter(([, { value }]) => tags.has(Number(value || NaN)));
    const query = new URLSearchParams(chosen.map(([field, { value }]) => [field, tags.get(Number(value)).value]));
    if (byId("search").value) query.set("text", byId("search").value);
    setAddress("explorer", query);
    choose(query);
  }

  for (const { field, title, hidden, options } of filters) {
    const select = element("select");
    select.name = field;
    select.dataset.hidden = hidden;
    select.append(new Option("All", ""));
    for (const tag of options) select.append(new Option(tags.get(tag).label, tag));
    select.addEventListener("change", chosenByHand);
    const label = element("label", `by-${field}`, title);
    label.append(select);
    byId("search").parentElement.before(label);
    selects.set(field, select);
  }
  byId("search").addEventListener("input", chosenByHand);
  byId("more").addEventListener("click", () => showMore().focus());
  byId("reset").addEventListener("click", () => {
    setAddress("explorer", "");
    choose(new URLSearchParams());
  });
  parts.set("explorer", choose);
  choose(new URLSearchParams());
}

if (byId("explorer-data")) startExplorer(JSON.parse(byId("explorer-data").textContent));
follow();
