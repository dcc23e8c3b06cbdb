"""Someone who reads the report in a real browser, with a mouse or with only a keyboard."""

from contextlib import contextmanager

from playwright.sync_api import expect

MOST_PRESSES = 25  # of Tab, from a section's link to anything in it

LABEL_FAULTS = """() => [...document.querySelectorAll("svg")].flatMap((svg) => {
    const frame = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll("text")].map((t) => [t.firstChild?.data, t.getBoundingClientRect()]);
    const leading = 3;  // pixels of a line's box that hold no ink
    const meet = (a, b) =>
        a.left < b.right && b.left < a.right && a.top + leading < b.bottom && b.top + leading < a.bottom;
    const outside = (a) =>
        a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom;
    return labels.filter(([, a], n) => outside(a) || labels.slice(0, n).some(([, b]) => meet(a, b)));
}).map(([text]) => text)"""


@contextmanager
def opened(browser, folder, width=1280):
    """The report, which must ask for nothing but itself, log nothing and run no script but its own."""
    address = (folder / "report.html").as_uri()
    requests, complaints = set(), []
    page = browser.new_page(offline=True, viewport={"width": width, "height": 800})
    page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.goto(address)
    yield page
    assert page.evaluate("window.hacked") is None
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert (requests, complaints) == ({address}, [])
    page.close()


class Mouse:
    def __init__(self, page):
        self.page = page

    def go_to(self, section):
        self.press(self.page.locator("nav a", has_text=section))

    def press(self, target):
        target.click()

    def choose(self, select, words):
        select.select_option(label=select.locator("option", has_text=words).first.text_content())

    def write(self, field, words):
        field.click()
        self.page.keyboard.type(words)

    def open_cell(self, table, row, column):
        table.locator("tr:has(a)").nth(row).locator("a").nth(column).click()

    def point_at_last_mark(self, figure):
        figure.locator("svg:visible :not(text):has(> title)").last.hover(force=True)  # its label may lie on it

    def scroll_right(self, box):
        box.hover()
        self.page.mouse.wheel(1000, 0)


class Keyboard(Mouse):
    """Nothing is focused for it: it gets everywhere by keys."""

    def reach(self, target, most=MOST_PRESSES):
        side = "node => node === document.activeElement ? 0 : document.activeElement.compareDocumentPosition(node)"
        node, preceding = target.element_handle(), 2
        for _ in range(most):
            if not (position := node.evaluate(side)):
                return
            self.page.keyboard.press("Shift+Tab" if position & preceding else "Tab")
        raise AssertionError(f"{most} presses of Tab do not reach {target}")

    def press(self, target):
        self.reach(target)
        expect(target).to_be_in_viewport()
        self.page.keyboard.press("Enter")

    def choose(self, select, words):
        self.reach(select)
        options = select.locator("option").all_text_contents()
        for _ in range(next(n for n, option in enumerate(options) if words in option)):
            self.page.keyboard.press("ArrowDown")

    def write(self, field, words):
        self.reach(field)
        self.page.keyboard.type(words)

    def open_cell(self, table, row, column):
        self.reach(table.locator("a").first)
        for key in ["ArrowDown"] * row + ["ArrowRight"] * column + ["Enter"]:
            self.page.keyboard.press(key)

    def point_at_last_mark(self, figure):
        self.reach(figure)
        self.page.keyboard.press("ArrowLeft")

    def scroll_right(self, box):
        self.reach(box)
        for _ in range(20):
            self.page.keyboard.press("ArrowRight")
