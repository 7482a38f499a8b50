// Makes the JSON Schemas of the API's responses from their TypeScript types, so that each shape is declared once.
import ts from 'typescript';

const ROUTES_FILE = 'src/protocol/api/routes.ts';
const { TypeFlags, SymbolFlags } = ts;

/** Gives `responses`, a schema for each key of the type `Responses`, and the named `schemas` that those refer to. */
export function responseSchemas() {
  const program = ts.createProgram([ROUTES_FILE], {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    lib: ['lib.es2024.d.ts'],
    types: [],
  });
  const checker = program.getTypeChecker();
  const schemas = {};
  const typesByName = new Map();

  /** Interfaces and type aliases are referred to by name. An instance of a generic one, such as `Pick`, has none. */
  function nameOf(type) {
    if (type.aliasSymbol) return type.aliasTypeArguments ? undefined : type.aliasSymbol.name;
    return type.isClassOrInterface() ? type.symbol.name : undefined;
  }

  function schemaOf(type) {
    const name = nameOf(type);
    if (!name) return shapeOf(type);
    if (!typesByName.has(name)) {
      typesByName.set(name, type);
      schemas[name] = { ...shapeOf(type), description: commentOn(type.aliasSymbol ?? type.symbol) };
    }
    // Of two types with one name, the second is written out in place.
    return typesByName.get(name) === type ? { $ref: `#/components/schemas/${name}` } : shapeOf(type);
  }

  function shapeOf(type) {
    if (type.flags & TypeFlags.Unknown) return {};
    if (type.flags & TypeFlags.Null) return { type: 'null' };
    if (type.flags & TypeFlags.Boolean) return { type: 'boolean' };
    if (type.flags & TypeFlags.Number) return { type: 'number' };
    if (type.flags & (TypeFlags.String | TypeFlags.TemplateLiteral)) return { type: 'string' };
    if (type.flags & TypeFlags.BooleanLiteral) return { const: type === checker.getTrueType() };
    if (type.isLiteral()) return { const: type.value };
    if (type.isUnion()) return unionOf(type.types);
    if (checker.isArrayType(type)) return { type: 'array', items: schemaOf(checker.getTypeArguments(type)[0]) };
    if (type.flags & (TypeFlags.Object | TypeFlags.Intersection) && !checker.isTupleType(type)) return objectOf(type);
    throw new Error(`The type ${checker.typeToString(type)} has no JSON Schema.`);
  }

  /** JSON has no `undefined`: such a field is left out. */
  function unionOf(types) {
    const options = types.filter((type) => !(type.flags & TypeFlags.Undefined)).map(schemaOf);
    if (options.length === 1) return options[0];
    if (!options.every((option) => 'const' in option)) return { anyOf: options };
    const values = options.map((option) => option.const);
    return values.every((value) => typeof value === 'boolean') ? { type: 'boolean' } : { enum: values };
  }

  function objectOf(type) {
    const fields = checker.getPropertiesOfType(type);
    const fieldSchema = (field) => ({ ...schemaOf(checker.getTypeOfSymbol(field)), description: commentOn(field) });
    const others = checker.getIndexInfosOfType(type).map((index) => index.type);
    return {
      type: 'object',
      properties: Object.fromEntries(fields.map((field) => [field.name, fieldSchema(field)])),
      required: fields.filter((field) => !(field.flags & SymbolFlags.Optional)).map((field) => field.name),
      additionalProperties: others.length === 1 ? schemaOf(others[0]) : others.length > 1,
    };
  }

  const commentOn = (symbol) => ts.displayPartsToString(symbol.getDocumentationComment(checker)) || undefined;

  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(ROUTES_FILE)));
  const bodies = checker.getDeclaredTypeOfSymbol(exported.find(({ name }) => name === 'Responses'));
  const responses = {};
  for (const route of checker.getPropertiesOfType(bodies)) {
    const body = checker.getTypeOfSymbol(route);
    if (!(body.flags & TypeFlags.Undefined)) responses[route.name] = schemaOf(body);
  }
  return { responses, schemas };
}
