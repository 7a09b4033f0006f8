from collections import Counter

from pydantic import Field

from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.protocol.parts import Details, Todo

MOST_TODOS = 200


class Item(Todo, Arguments):
    description: str = Field(min_length=1, max_length=2000)


class Args(Arguments):
    todos: list[Item] = Field(max_length=MOST_TODOS)


class WriteUpdateTodos(Tool[Args]):
    name = "write_update_todos"
    description = "Set the whole todo list, which the user sees. Use it for work of several steps."
    arguments = Args
    effect = "read"

    def summary(self, args: Args) -> str:
        return f"{sum(todo.status == 'completed' for todo in args.todos)} of {len(args.todos)} done"

    def parallel(self, args: Args) -> bool:
        return False  # of two lists in one reply, the later one must win

    async def run(self, args: Args, call: Call) -> Output:
        if repeated := [id for id, count in Counter(todo.id for todo in args.todos).items() if count > 1]:
            raise ToolError(f"Each todo needs an id of its own. Repeated: {', '.join(repeated)}.")
        todos = [Todo(**todo.model_dump()) for todo in args.todos]
        return Output(content=f"Todo list saved: {self.summary(args)}.", details=Details(todos=todos))


TOOL = WriteUpdateTodos()
