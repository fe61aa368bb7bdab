// SPDX-License-Identifier: GPL-2.0
#include "symbols/signature.h"

#include <dwarf.h>

#include "util/array.h"

#define WORD		8
#define MAX_TYPE_DEPTH	8
/* More words than any convention has registers for */
#define IN_MEMORY	64

static const struct convention {
	int arguments[9], results[2];
	int nr_arguments;
} system_v = { { DWARF_DI, DWARF_SI, DWARF_DX, DWARF_CX, 8, 9 }, { DWARF_AX, DWARF_DX }, 6 },
  go = { { DWARF_AX, DWARF_BX, DWARF_CX, DWARF_DI, DWARF_SI, 8, 9, 10, 11 }, { DWARF_AX, DWARF_BX }, 9 };

static const struct parameter nowhere = { .first = DWARF_NOWHERE, .length = DWARF_NOWHERE };

static const struct convention *convention_of(enum language language)
{
	return language == LANGUAGE_GO ? &go : &system_v;
}

struct signature signature_assume(enum language language, unsigned int strings)
{
	const struct convention *convention = convention_of(language);
	struct signature signature = { .result = { convention->results[0], DWARF_NOWHERE, 0, false } };
	int next = 0;

	if (language == LANGUAGE_C)
		strings = 0;
	for (int i = 0; i < MAX_PARAMETERS; i++) {
		struct parameter *argument = &signature.arguments[i];
		bool is_pair = strings >> i & 1;

		*argument = nowhere;
		if (next + is_pair >= convention->nr_arguments)
			continue;
		argument->first = convention->arguments[next++];
		if (is_pair)
			argument->length = convention->arguments[next++];
	}
	if (strings >> MAX_PARAMETERS & 1)
		signature.result.length = convention->results[1];
	return signature;
}

/* How a type is spread over the integer registers */
struct shape {
	int words;
	int pointer, length;	/* the first words that are a pointer and an integer, or -1 */
	unsigned int size;	/* of word 0 */
	bool is_unsigned, is_aggregate;
};

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       dwarf_peel_type(type, type) >= 0;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
	return number;
}

static void add_word(struct shape *shape, Dwarf_Die *type)
{
	Dwarf_Word encoding = number_of(type, DW_AT_encoding);
	bool is_integer = dwarf_tag(type) == DW_TAG_base_type || dwarf_tag(type) == DW_TAG_enumeration_type;
	int *first = is_integer ? &shape->length : &shape->pointer;

	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
		return;
	if (*first < 0)
		*first = shape->words;
	if (!shape->words++) {
		shape->size = is_integer ? dwarf_bytesize(type) : WORD;
		shape->is_unsigned = !is_integer || encoding == DW_ATE_unsigned ||
				     encoding == DW_ATE_unsigned_char || encoding == DW_ATE_boolean;
	}
}

/*
 * Go gives each field a register. For other languages that is only right if each field is a word.
 */
static void add_type(struct shape *shape, Dwarf_Die *type, int depth)
{
	int tag = dwarf_tag(type);
	Dwarf_Die member, member_type;

	if (tag == DW_TAG_array_type || tag == DW_TAG_union_type || depth == MAX_TYPE_DEPTH) {
		shape->words += IN_MEMORY;
		shape->is_aggregate = true;
	} else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) {
		shape->is_aggregate = true;
		for (int end = dwarf_child(type, &member); !end && shape->words < IN_MEMORY;
		     end = dwarf_siblingof(&member, &member))
			if (dwarf_hasattr(&member, DW_AT_data_member_location) && type_of(&member, &member_type))
				add_type(shape, &member_type, depth + 1);
	} else {
		add_word(shape, type);
	}
}

static struct shape shape_of(Dwarf_Die *die)
{
	struct shape shape = { .pointer = -1, .length = -1 };
	Dwarf_Die type;

	if (type_of(die, &type))
		add_type(&shape, &type, 0);
	return shape;
}

/* C and its kin pass a pair of words in two registers. What they do with other structures varies. */
static bool follows_shape(Dwarf_Die *die, const struct shape *shape, enum language language)
{
	Dwarf_Die type;

	return language == LANGUAGE_GO || !shape->is_aggregate ||
	       (shape->words == 2 && shape->pointer >= 0 && shape->length >= 0 &&
		type_of(die, &type) && dwarf_bytesize(&type) == 2 * WORD);
}

/* @registers has @count of them, one for each word. */
static struct parameter parameter_in(const struct shape *shape, const int *registers, int count)
{
	struct parameter parameter = nowhere;

	if (count < 1)
		return nowhere;
	if (shape->pointer >= 0 && shape->length >= 0 && shape->pointer + shape->length == 1) {
		if (count >= 2)
			parameter = (struct parameter){ registers[shape->pointer],
							registers[shape->length], WORD, true };
		return parameter;
	}
	parameter.first = registers[0];
	parameter.size = shape->size <= WORD ? shape->size : WORD;
	parameter.is_unsigned = shape->is_unsigned;
	return parameter;
}

/* Optimised code says where each parameter is at its entry. Returns how many registers that names. */
static int stated_registers(Dwarf_Die *parameter, uint64_t address, int registers[2])
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t length;
	int count = 0;

	if (dwarf_getlocation_addr(dwarf_attr(parameter, DW_AT_location, &attribute), address,
				   &operations, &length, 1) != 1)
		return 0;
	for (size_t i = 0; i < length && count < 2; i += 2) {
		unsigned int number = operations[i].atom - DW_OP_reg0;

		if (number >= NR_DWARF_REGISTERS)
			break;
		registers[count++] = number;
	}
	return count;
}

/* A copy of a function that is also inlined has its parameters in any order, or lacks some. */
static bool find_instance(Dwarf_Die *function, Dwarf_Die *declared, Dwarf_Die *instance)
{
	for (int end = dwarf_child(function, instance); !end; end = dwarf_siblingof(instance, instance)) {
		Dwarf_Attribute attribute;
		Dwarf_Die origin = *instance;

		dwarf_formref_die(dwarf_attr(instance, DW_AT_abstract_origin, &attribute), &origin);
		if (origin.addr == declared->addr)
			return true;
	}
	return false;
}

struct reading {
	Dwarf_Die function;
	uint64_t address;
	enum language language;
	/* The convention's next register, or IN_MEMORY once that cannot be told */
	int next;
};

/* Unoptimised code gives only the place in the frame that its prologue copies a parameter to. */
static bool is_in_frame(Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t length;

	return !dwarf_getlocation(dwarf_attr(parameter, DW_AT_location, &attribute), &operations, &length) &&
	       length && (operations->atom == DW_OP_fbreg || operations->atom == DW_OP_breg6);
}

static struct parameter read_argument(struct reading *reading, Dwarf_Die *declared,
				      const struct shape *shape)
{
	const struct convention *convention = convention_of(reading->language);
	const int *usual = NULL;
	int stated[2], count;
	Dwarf_Die instance;

	if (!follows_shape(declared, shape, reading->language))
		reading->next = IN_MEMORY;
	if (reading->next + shape->words <= convention->nr_arguments) {
		usual = &convention->arguments[reading->next];
		reading->next += shape->words;
	}
	/* Go keeps to its convention. Other compilers drop and move parameters as they like. */
	if (reading->language != LANGUAGE_GO) {
		if (!find_instance(&reading->function, declared, &instance))
			return nowhere;
		count = stated_registers(&instance, reading->address, stated);
		if (count || !is_in_frame(&instance))
			return parameter_in(shape, stated, count);
	}
	return parameter_in(shape, usual, usual ? shape->words : 0);
}

static void read_parameters(struct reading *reading, struct signature *signature)
{
	const int *results = convention_of(reading->language)->results;
	Dwarf_Die declared = reading->function, parameter;
	struct shape shape = shape_of(&declared);
	Dwarf_Attribute attribute;
	bool has_result = false;
	int count = 0;

	dwarf_formref_die(dwarf_attr(&reading->function, DW_AT_abstract_origin, &attribute), &declared);
	/* A large result may go to memory, whose address is then a hidden first argument. */
	if (follows_shape(&declared, &shape, reading->language))
		signature->result = parameter_in(&shape, results, shape.words);
	else
		reading->next = IN_MEMORY;

	for (int end = dwarf_child(&declared, &parameter); !end; end = dwarf_siblingof(&parameter, &parameter)) {
		bool is_result = false;

		if (dwarf_tag(&parameter) != DW_TAG_formal_parameter)
			continue;
		shape = shape_of(&parameter);
		/* Go lists its results among its parameters. */
		dwarf_formflag(dwarf_attr(&parameter, DW_AT_variable_parameter, &attribute), &is_result);
		if (is_result && !has_result && shape.words <= go.nr_arguments)
			signature->result = parameter_in(&shape, results, shape.words);
		has_result |= is_result;
		if (!is_result && (shape.words || shape.is_aggregate) && count < MAX_PARAMETERS)
			signature->arguments[count++] = read_argument(reading, &parameter, &shape);
	}
}

static int take_function(Dwarf_Die *function, void *context)
{
	struct reading *reading = context;

	if (dwarf_haspc(function, reading->address) <= 0)
		return DWARF_CB_OK;
	reading->function = *function;
	return DWARF_CB_ABORT;
}

/* dwarf_addrdie() needs .debug_aranges, which only gcc writes. */
static bool find_function(Dwarf *dwarf, struct reading *reading)
{
	size_t header_size;
	Dwarf_Off next;
	Dwarf_Die unit;

	for (Dwarf_Off at = 0; !dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL); at = next)
		if (dwarf_offdie(dwarf, at + header_size, &unit) &&
		    dwarf_haspc(&unit, reading->address) > 0 &&
		    dwarf_getfuncs(&unit, take_function, reading, 0) > 0)
			return true;
	return false;
}

/* gcc -g1 and its like describe functions, but give them no parameters and no types. */
static bool has_types(Dwarf_Die *function)
{
	Dwarf_Die child, type;

	for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child))
		if (type_of(&child, &type))
			return true;
	return type_of(function, &type);
}

bool signature_read(struct binary *binary, uint64_t address, enum language language,
		    struct signature *signature)
{
	struct reading reading = { .address = address, .language = language };
	Dwarf *dwarf = binary_dwarf(binary);

	if (!dwarf || !find_function(dwarf, &reading) || !has_types(&reading.function))
		return false;
	signature->result = nowhere;
	for (int i = 0; i < MAX_PARAMETERS; i++)
		signature->arguments[i] = nowhere;
	read_parameters(&reading, signature);
	return true;
}
