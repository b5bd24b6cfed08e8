-- What the policies in guard.py rest on. These run with the owner's rights, to see past those same policies.

-- The transaction in which each role last added a read.
CREATE TABLE IF NOT EXISTS signing (role text PRIMARY KEY, xid xid8 NOT NULL);
REVOKE ALL ON signing FROM PUBLIC;

CREATE OR REPLACE FUNCTION my_key() RETURNS integer
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = hdm, pg_temp AS $$
BEGIN
    RETURN (SELECT key FROM accounts JOIN readers ON key = reader WHERE role = session_user::text AND NOT retired);
END $$;

CREATE OR REPLACE FUNCTION i_lead() RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = hdm, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM accounts WHERE role = session_user::text AND lead AND reader = my_key());
END $$;

-- Only a committed read counts. Otherwise one could sign, look, and roll back.
CREATE OR REPLACE FUNCTION i_signed(which integer) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = hdm, pg_temp AS $$
DECLARE me integer := my_key();
BEGIN
    RETURN EXISTS (SELECT FROM reads WHERE "case" = which AND reader = me)
        AND NOT EXISTS (SELECT FROM signing WHERE role = session_user::text AND xid = pg_current_xact_id_if_assigned());
END $$;

CREATE OR REPLACE FUNCTION has_entered_reference(which integer) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = hdm, pg_temp AS $$
BEGIN
    RETURN i_signed(which) AND EXISTS (SELECT FROM reference_answers WHERE "case" = which AND origin NOT IN ('audit', 'solo'));
END $$;

-- A reader chooses neither the time of a read, nor to call it unaided once they could have seen more than the image.
CREATE OR REPLACE FUNCTION witness_read() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = hdm, pg_temp AS $$
BEGIN
    IF NOT i_lead() THEN
        INSERT INTO signing VALUES (session_user, pg_current_xact_id()) ON CONFLICT (role) DO UPDATE SET xid = excluded.xid;
        NEW.at := to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"+00:00"');
        NEW.aided := NEW.aided
            OR EXISTS (SELECT FROM exposures WHERE "case" = NEW."case" AND reader = NEW.reader)
            OR EXISTS (SELECT FROM reads WHERE "case" = NEW."case" AND reader = NEW.reader) AND (
                EXISTS (SELECT FROM reads WHERE "case" = NEW."case" AND reader <> NEW.reader)
                OR EXISTS (SELECT FROM reference_answers WHERE "case" = NEW."case" AND origin <> 'solo'));
    END IF;
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER witness BEFORE INSERT ON reads FOR EACH ROW EXECUTE FUNCTION witness_read();

CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger
LANGUAGE plpgsql SET search_path = hdm, pg_temp AS $$
BEGIN
    IF TG_OP = 'DELETE' AND TG_TABLE_NAME <> 'events' THEN
        IF EXISTS (SELECT FROM erased JOIN cases USING (id) WHERE cases.key = OLD."case") THEN
            RETURN OLD;
        END IF;
    END IF;
    RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only';
END $$;

-- A read that no program of ours could load would stop everyone's work, and can never be deleted.
ALTER TABLE reads DROP CONSTRAINT IF EXISTS well_formed, ADD CONSTRAINT well_formed CHECK (
    id ~ '^[0-9a-f]{32}$' AND asked || ';' || present ~ '^[0-9,]*;[0-9,]*$'
    AND outcome IN ('answered', 'unsure', 'unreadable'));

-- Names sort as they do in SQLite, whatever the database's locale.
ALTER TABLE cases ALTER folded TYPE text COLLATE "C";
