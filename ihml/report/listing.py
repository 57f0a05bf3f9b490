"""A cell's code as a page shows it: what it computes and draws, without what only lays out the page."""

import ast

LAYOUT = ("say", "heading", "export", "table", "disclose", "worked", "exercise", "write", "show_")
LONGEST_LINE = 200


class WithoutLayout(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        match node.value:
            case ast.Call(ast.Attribute(ast.Name("book"), "figure"), [_, drawn, *_]):
                return ast.Expr(drawn) if isinstance(drawn, ast.Call) else None
            case ast.Call(ast.Attribute(ast.Name("book"), name)) if name.startswith(LAYOUT):
                return None
        return node

    def visit_With(self, node: ast.With) -> ast.AST | list[ast.stmt] | None:
        guard = ast.unparse(node.items[0]) == "book.if_applicable()"
        kept = self.generic_visit(node)
        return node.body if guard or not node.body else kept

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt] | None:
        kept = self.generic_visit(node)
        return node.body if ast.unparse(node.test) == "book.has_target" else kept if node.body else None

    def visit_For(self, node: ast.For) -> ast.AST | None:
        kept = self.generic_visit(node)
        return kept if node.body else None


def listing(source: str, had_output: bool) -> str:
    """Nothing, for a cell whose conditions did not hold."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # IPython's own commands
        return source
    whole = ast.unparse(tree)
    shown = ast.unparse(WithoutLayout().visit(tree))
    if not had_output and all(isinstance(one, ast.If | ast.For) for one in tree.body):
        return ""
    # Rewriting joins a statement's lines, which a long one does not bear.
    return source if shown == whole or any(len(line) > LONGEST_LINE for line in shown.splitlines()) else shown
