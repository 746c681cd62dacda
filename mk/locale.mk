# A locale whose decimal point is a comma, for tests/unit/test_locale.c.

PACKAGES += locales

$(call objects,tests/unit/test_locale.c): OWN_CFLAGS += -DLOCALE_FOLDER='"$(abspath $(BUILD))/locale"'
$(BUILD)/unit/test_locale: $(BUILD)/locale/de_DE/LC_NUMERIC
$(BUILD)/locale/de_DE/LC_NUMERIC:
	@mkdir -p $(@D)
	localedef -i de_DE -f ISO-8859-1 $(@D)
